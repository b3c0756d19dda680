export function median(values: number[]): number {
  return values.toSorted((one, other) => one - other)[values.length >> 1] as number;
}

/** The median of each timer's turns, since the heap, the card's clock and the machine's other work all drift. */
export async function inTurns(timers: (() => Promise<number>)[], turns = 3): Promise<number[]> {
  const times = timers.map((): number[] => []);
  for (let turn = 0; turn < turns; turn++) {
    for (const [index, time] of timers.entries()) times[index]?.push(await time());
  }
  return times.map(median);
}
