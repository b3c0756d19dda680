export const MAX_MEGABYTES = 1;
const MAX_SENTENCES = 5000;
/** Within the tokens that the model takes, for ordinary prose. */
const PIECES = /\S(?:.{0,599}(?= |$)|.{0,599})/g;

/** Each once, in order. Throws past the limits. */
export function sentencesOf(text: string): string[] {
  if (text.length > MAX_MEGABYTES * 1e6) throw new Error(`This is over the limit of ${MAX_MEGABYTES} MB.`);
  // A line that goes on in lower case was wrapped, as in an e-mail or a PDF, unless it is as short as a list's.
  const lines = text.replace(/(?<=.{40})[ \t]*\r?\n[ \t]*(?=\p{Ll})/gu, " ").split(/[\r\n]+/);
  const [segmenter, found] = [new Intl.Segmenter("en", { granularity: "sentence" }), new Set<string>()];
  for (const line of lines) {
    for (const { segment } of segmenter.segment(line.replace(/\s+/g, " "))) {
      for (const [piece] of segment.matchAll(PIECES)) if (/[\p{L}\p{N}]/u.test(piece)) found.add(piece.trim());
      if (found.size > MAX_SENTENCES)
        throw new Error(`This is over the limit of ${MAX_SENTENCES.toLocaleString("en")} sentences.`);
    }
  }
  return [...found];
}
