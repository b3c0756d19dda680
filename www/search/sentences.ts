// Cuts text into sentences. No rule is right every time, so the page shows each hit with its neighbours.

export const MAX_MEGABYTES = 1;
const MAX_SENTENCES = 5000;
/** For ordinary prose, a piece of this length is within the tokens that the model takes. */
const PIECES = /\S(?:.{0,599}(?= |$)|.{0,599})/g;
/** A shorter line ends because its writer ended it. */
const LEAST_WRAPPED = 30;
const FULL_STOP = /[.!?…]["'”’)]*(?:\s|$)|[。！？]/;
const BULLET = /^(?:[-*•–]|\d{1,2}[.)])\s/;
/** A title, an initial or a list's number takes a full stop without ending the sentence. */
const ABBREVIATION = /^["'“‘(]*(?:mrs?|ms|dr|prof|st|mt|rev|gen|capt|vs|cf|fig|approx|(?:\p{L}\.)*\p{L})\.$/iu;

/** A long line was wrapped if a full stop is still to come in its paragraph. The lines of a list have none. */
function unwrapped(paragraph: string): string[] {
  const lines = paragraph.split("\n").map((line) => line.trim());
  const lastStop = lines.findLastIndex((line) => FULL_STOP.test(line.replace(BULLET, "")));
  const goesOn = (line: string, at: number) =>
    line.length >= LEAST_WRAPPED && at < lastStop && !BULLET.test(lines[at + 1] ?? "");
  return lines
    .map((line, at) => line + (goesOn(line, at) ? " " : "\n"))
    .join("")
    .split("\n");
}

function* cut(line: string): Generator<string> {
  const words = line.split(/\s+|(?<=[。！？])/);
  const isLowerCase = (word = "") => /^\P{L}?\p{Ll}/u.test(word);
  for (let [start, at] = [0, 0]; at < words.length; at++) {
    const word = words[at] as string;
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
  for (const line of text
    .replace(/\r\n?/g, "\n")
    .split(/\n\s*\n/)
    .flatMap(unwrapped)) {
    for (const sentence of cut(line)) {
      for (const [piece] of sentence.matchAll(PIECES)) if (/[\p{L}\p{N}]/u.test(piece)) found.push(piece.trim());
      if (found.length > MAX_SENTENCES)
        throw new Error(`This is over the limit of ${MAX_SENTENCES.toLocaleString("en")} sentences.`);
    }
  }
  return found;
}
