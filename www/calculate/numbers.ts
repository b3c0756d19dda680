// The ways to write a number, each named by an example.

export const STYLES = ["1234.5", "1,234.5", "1.234,5"] as const;
export type Style = (typeof STYLES)[number];

function pattern(mark: string, groups: string): RegExp {
  const whole = `\\d+|[1-9]\\d{0,2}(?:[${groups} '’\u00a0\u202f]\\d{3})+`;
  return new RegExp(`^[+-]?(?:(?:${whole})(?:[${mark}]\\d*)?|[${mark}]\\d+)(?:e[+-]?\\d+)?$`, "i");
}

const PATTERNS = { "1234.5": pattern(".", ""), "1,234.5": pattern(".", ","), "1.234,5": pattern(",", ".") };

/** NaN if it is not a number in that style. */
export function toNumber(cell: string, style: Style): number {
  const text = cell.replace(/[−–]/g, "-");
  if (!PATTERNS[style].test(text)) return Number.NaN;
  return Number(
    style === "1.234,5" ? text.replace(/[^\de,+-]/gi, "").replace(",", ".") : text.replace(/[^\de.+-]/gi, ""),
  );
}

export const isNumber = (cell: string): boolean => STYLES.some((style) => !Number.isNaN(toNumber(cell, style)));
