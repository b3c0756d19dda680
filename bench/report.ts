// Rows of results, from the page to the runner.

import { NAMES, type Name, PEERS } from "./libraries/library.js";

export type Cells = Record<string, number | string>;

export interface Row {
  table: string;
  label: string;
  cells: Cells;
}

export async function post(message: Row | { done: true; error?: string }): Promise<void> {
  await fetch("/report", { method: "POST", body: JSON.stringify(message) });
}

/** Gives each library's time, and tilemul's speed-up over the best peer. A peer may fail, but tilemul may not. */
export async function compare(time: (name: Name) => Promise<number>, names: readonly Name[] = NAMES): Promise<Cells> {
  const cells: Cells = {};
  for (const name of names) {
    cells[name] = await time(name).catch((error) => {
      if (name === "tilemul") throw error;
      return `failed: ${String(error?.message ?? error).slice(0, 80)}`;
    });
  }
  return withSpeedUp(cells);
}

export function withSpeedUp(cells: Cells): Cells {
  const best = Math.min(...PEERS.map((name) => Number(cells[name])).filter(Number.isFinite));
  return { ...cells, "Speed-up": best / Number(cells.tilemul) };
}
