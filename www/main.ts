import { matmul } from "tilemul";
import { solve } from "tilemul/linalg";
import { startCalculator } from "./calculate/calculator.js";
import { startCompressor } from "./compress/compressor.js";
import { openContext } from "./context.js";
import { byId } from "./dom.js";
import { startRace } from "./race/race.js";
import { startSearch } from "./search/search.js";

function showFirstResults(): void {
  const show = (id: string) => (values: Iterable<number>) => {
    byId(id).textContent = `// [${[...values].join(", ")}], just computed here`;
  };
  const work = [
    openContext(),
    matmul([1, 2, 3, 4], [5, 6, 7, 8], { m: 2, k: 2, n: 2 }).then(show("first-result")),
    solve(
      [
        [2, 1],
        [1, 3],
      ],
      [4, 7],
    ).then(show("first-solution")),
  ];
  // Each part of the page reports a failure to load when it is used. The header tries again at the next click.
  Promise.all(work).catch(() => addEventListener("click", showFirstResults, { once: true }));
}

showFirstResults();
startCalculator();
startCompressor();
startRace();
startSearch();
