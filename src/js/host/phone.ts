/** A phone or a tablet gets smaller budgets of memory and of time. */
export function isPhone(): boolean {
  const { userAgent = "", maxTouchPoints = 0 } = globalThis.navigator ?? {};
  // An iPad calls itself a Macintosh, but no Mac has a touch screen.
  return /Android|iPhone|iPad/.test(userAgent) || (/Macintosh/.test(userAgent) && maxTouchPoints > 1);
}
