// Cuts text into sentences. No rule is right every time, so the page shows each hit with its neighbours.

export const MAX_MEGABYTES = 1;
const MAX_SENTENCES = 5000;
/** For ordinary prose, a piece of this length is within the tokens that the model takes. */
const PIECES = /\S(?:.{0,599}(?= |$)|.{0,599})/g;
/** A footnote's mark may follow the stop, in brackets, raised, or as plain digits. */
const FULL_STOP = /(?:[.!?…]["'”’)]*(?:\[[^\]]*\]|[⁰¹²³⁴-⁹])*|\p{L}{2}\)?\.["”]?\d{1,3}(?:[,–]\d+)*|[。！？])$/u;
/** A bullet, a number, a mark of Markdown, a time or a speaker's name starts an item. */
const ITEM = /^(?:[-*+•–#>|=`]|\d{1,2}[.)]\s|\[?\d{1,2}[:/]\d|\S+(?: \p{Lu}\S+)?: )/u;
const UNFINISHED = /(?:,| (?:an?|the|of|to|in|and|or|for|with|by))$/;
/** A title, an initial or a list's number takes a full stop without ending the sentence. */
const ABBREVIATION = /^["'“‘(]*(?:mrs?|ms|dr|prof|st|mt|rev|gen|capt|vs|cf|fig|approx|(?:\p{L}\.)*\p{L})\.\d*$/iu;

const isLowerCase = (text = "") => /^\P{L}?\p{Ll}/u.test(text);

/** Wrapped prose has a stop in its last line, and most of its other lines plainly go on in the next. */
function isWrapped(lines: string[]): boolean {
  const goesOn = (line: string, at: number) =>
    UNFINISHED.test(line) || (line.length > 44 && isLowerCase(lines[at + 1]));
  const votes = lines.slice(0, -1).map((line, at) => (FULL_STOP.test(line) ? 0 : goesOn(line, at) ? 1 : -1));
  const hasStop = (lines.at(-1) ?? "").split(" ").some((word) => FULL_STOP.test(word));
  return hasStop && votes.reduce((sum: number, vote) => sum + vote, 0) >= 0;
}

/** Each line is an item of its own, unless it is one of a run of full lines that were wrapped. */
function* unwrapped(paragraph: string): Generator<string> {
  const lines = paragraph.split("\n").map((line) => line.trim());
  const width = lines.reduce((most, { length }) => Math.min(Math.max(most, length), 80), 40);
  let start = 0;
  for (const [at, line] of lines.entries()) {
    const next = lines[at + 1];
    if (next && !ITEM.test(next) && line[0] !== "#" && line.length + next.search(/ |$/) >= 0.8 * width) continue;
    const run = lines.slice(start, at + 1);
    yield* isWrapped(run) ? [run.join(" ")] : run;
    start = at + 1;
  }
}

function* cut(line: string): Generator<string> {
  const words = line.split(/\s+(?![^[\]]{0,20}\])|(?<=[。！？])/);
  let start = 0;
  for (const [at, word] of words.entries()) {
    const isNumbering = at === start && /^\d+\.$/.test(word);
    // Someone who starts a sentence with a capital would start the next with one too.
    const goesOn = ABBREVIATION.test(word) || isNumbering || (isLowerCase(words[at + 1]) && !isLowerCase(words[start]));
    if (at + 1 < words.length && (goesOn || !FULL_STOP.test(word))) continue;
    yield words.slice(start, at + 1).join(" ");
    start = at + 1;
  }
}

/** It throws past the limits. */
export function sentencesOf(text: string): string[] {
  if (text.length > MAX_MEGABYTES * 1e6) throw new Error(`This is over the limit of ${MAX_MEGABYTES} MB.`);
  const found: string[] = [];
  const paragraphs = text.replace(/\r\n?/g, "\n").split(/\n\s*\n/);
  for (const line of paragraphs.flatMap((paragraph) => [...unwrapped(paragraph)])) {
    for (const sentence of cut(line)) {
      for (const [piece] of sentence.matchAll(PIECES)) if (/[\p{L}\p{N}]/u.test(piece)) found.push(piece.trim());
      if (found.length > MAX_SENTENCES)
        throw new Error(`This is over the limit of ${MAX_SENTENCES.toLocaleString("en")} sentences.`);
    }
  }
  return found;
}
