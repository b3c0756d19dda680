// What consoles and programming languages print: prompts, and matrices in brackets.

import { InputError, type Row } from "./table.js";

const PROMPT = /^(?:>>>?|In \[\d*\]:|julia>)(.*)$/gm;
/** Before the brackets there may be a name, a quotation mark, and calls such as `np.array(`. */
const OPENING = /^\s*(?:[\w. ]+=\s*)?(['"]?)((?:[\w.]+\(\s*)*)(?=\[[\s"]*(?:[\d.+−[\]-]|nan|inf|null,|none,))/im;
/** These calls and their options leave the numbers as they are. */
const WRAPPER = /^(?:\w+\.)?(?:array|asarray|matrix|tensor)\(\s*$/i;
const OPTIONS = /^(?:,\s*(?:dtype|device|requires_grad|grad_fn|shape)=(?:\([\d, ]*\)|[\w.:'"<>]+))*\s*\)/;
const CLOSING = /^(\.?'|\.T)?;?$/;
const COMMENT = /(?:^|(?<=[\s;]))[%#].*/gm;
const MATLAB_DISPLAY = /^[ \t]*(?:\d\.\d+e[+-]\d+ \*|Columns? \d+(?: (?:through|and) \d+)?:?)[ \t]*$/m;
export const LEFT_OUT =
  "values were left out of this printout. In NumPy, print with np.set_printoptions(threshold=sys.maxsize).";

/** A command goes, unless it holds the only numbers or runs on to the next line. Line numbers stay. */
export function withoutPrompts(given: string): string {
  const text = given.replace(/^Out\[\d+\]:|^ans *=/gm, "").replace(/^ *'([^']*)' *$/m, "$1");
  const output = text.replace(PROMPT, (_, command: string) =>
    command.split("[").length > command.split("]").length ? command : "",
  );
  const display = MATLAB_DISPLAY.exec(output)?.[0].trim();
  if (display)
    throw new InputError(`"${display}" is MATLAB's shortened display. Paste what mat2str(A) prints instead.`);
  return /\d/.test(output) ? output : text.replace(PROMPT, "$1");
}

/** As in MATLAB, a row ends at a semicolon or with its line, unless that ends in three dots. */
function flatRows(body: string, isNumpy: boolean): string[] {
  const lines = body
    .replace(/\.\.\.[ \t]*\n/g, " ")
    .split(/[;\n]/)
    .filter((line) => line.trim());
  // NumPy's print wraps one long row near 75 characters.
  const mayBeWrapped =
    !/[;,]/.test(body) && lines.length > 1 && lines.slice(0, -1).every(({ length }) => length > 58 && length < 76);
  if (mayBeWrapped && new Set(lines.map((line) => line.trim().split(/\s+/).length)).size === 1) {
    throw new InputError(
      "This could be one long row or several. End each row with a semicolon, or put it on one line.",
    );
  }
  return isNumpy || mayBeWrapped ? [lines.join(" ")] : lines;
}

/** Lines of words may stand above the brackets. */
export function fromBrackets(text: string): { rows: Row[]; isTransposed: boolean } | undefined {
  const opening = OPENING.exec(text);
  if (!opening || /^[ \t]*[\d.+-]/m.test(text.slice(0, opening.index))) return undefined;
  const [before, quote = "", wrapper] = opening;
  if (wrapper && !WRAPPER.test(wrapper))
    throw new InputError(`Remove "${wrapper.trim()}" and its ")". Only numbers are read here.`);
  const code = text.slice(opening.index + before.length).replace(COMMENT, "");
  const end = code.lastIndexOf("]") + 1;
  if (end === 0) throw new InputError("The closing bracket is missing.");
  const whole = code.slice(0, end);
  const after = code
    .slice(end)
    .replace(wrapper ? OPTIONS : quote, "")
    .trim();
  if (/dtype=\S*(?:int|long|bool)/.test(code) && /\.\d/.test(whole))
    throw new InputError("This dtype would round the numbers. Remove it, or round them first.");
  const closing = CLOSING.exec(after);
  if (!closing)
    throw new InputError(`Remove "${after.slice(0, 30)}" after the last bracket. Only numbers are read here.`);
  const flat = /^\[([^[\]]*)\]$/.exec(whole)?.[1];
  if (flat === undefined && whole.includes("...")) throw new InputError(`Some ${LEFT_OUT}`);
  const inner = /^\[\s*(\[.*\])[\s,]*\]$/s.exec(whole)?.[1] ?? whole;
  const bodies = flat === undefined ? inner.slice(1, -1).split(/\][\s,]*\[/) : flatRows(flat, Boolean(wrapper));
  const rows = bodies.map((body, index) => {
    if (/[[\]]/.test(body))
      throw new InputError(`Row ${index + 1}: the brackets do not match, or there are more than two dimensions.`);
    const cells = body
      .trim()
      .replace(/,$/, "")
      .split(body.includes(",") ? "," : /\s+/);
    return { number: index + 1, cells: cells.map((cell) => cell.trim().replace(/^"(.*)"$/, "$1")) };
  });
  return { rows, isTransposed: Boolean(closing[1]) };
}
