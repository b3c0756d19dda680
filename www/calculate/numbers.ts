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

/** Gives the fewest digits that read back as the same f32. */
const digitsOfFloat = (value: number) =>
  [6, 7, 8].find((digits) => Math.fround(Number(value.toPrecision(digits))) === value) ?? 9;

/** Rounds an f64 to some digits, but keeps all of a whole number that it holds exactly. Without digits, it is an f32. */
export function toCell(value: number, style: Style, digits?: number): string {
  const isWhole = Number.isInteger(value) && Math.abs(value) <= (digits ? 2 ** 53 : 2 ** 24);
  const text = String(isWhole ? value : Number(value.toPrecision(digits ?? digitsOfFloat(value))));
  return hasDecimalComma(style) ? text.replace(".", ",") : text;
}
