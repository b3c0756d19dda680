// The ways to write a number, each named by an example.

export const STYLES = ["1234.5", "1,234.5", "1.234,5"] as const;
export type Style = (typeof STYLES)[number];

function pattern(mark: string, groups: string): RegExp {
  const whole = `\\d+|[1-9]\\d{0,2}(?:[${groups} '’\u00a0\u202f]\\d{3})+`;
  return new RegExp(`^[+-]?(?:(?:${whole})(?:[${mark}]\\d*)?|[${mark}]\\d+)(?:e[+-]?\\d+)?$`, "i");
}

const PATTERNS = { "1234.5": pattern(".", ""), "1,234.5": pattern(".", ","), "1.234,5": pattern(",", ".") };

export const hasDecimalComma = (style: Style): boolean => style === "1.234,5";

/** NaN if it is not a number in that style. */
export function toNumber(cell: string, style: Style): number {
  const text = cell.replace(/[−–]/g, "-");
  if (!PATTERNS[style].test(text)) return Number.NaN;
  return Number(
    hasDecimalComma(style) ? text.replace(/[^\de,+-]/gi, "").replace(",", ".") : text.replace(/[^\de.+-]/gi, ""),
  );
}

export const isNumber = (cell: string): boolean => STYLES.some((style) => !Number.isNaN(toNumber(cell, style)));

/** The fewest digits that read back as the same f32, and all of a whole number that it holds exactly. */
export function toCell(value: number, style: Style): string {
  const isShort = Number.isInteger(value) && Math.abs(value) <= 2 ** 24;
  const digits = isShort ? 8 : [6, 7, 8].find((digits) => Math.fround(Number(value.toPrecision(digits))) === value);
  const text = String(Number(value.toPrecision(digits ?? 9)));
  return hasDecimalComma(style) ? text.replace(".", ",") : text;
}
