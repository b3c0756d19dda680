import type { Row } from "./report.js";

const SERIES = [
  { table: "Kernel, ms", name: "Kernel", colour: "#3b5bdb" },
  { table: "Round trip, ms", name: "Round trip", colour: "#e8590c" },
];
const [WIDTH, TOP, ROW_HEIGHT, BAR_HEIGHT] = [720, 56, 32, 12];

/** Bars start from a tie, on a logarithmic axis. */
const position = (speedUp: number) => Math.round(220 + 90 * Math.log2(speedUp));
const text = (x: number, y: number, words: string, attributes = "") =>
  `<text x="${x}" y="${y}" ${attributes}>${words}</text>`;

/** An SVG of the speed-ups over the best peer. */
export function chart(rows: Row[]): string {
  const labels = [
    ...new Set(rows.filter((row) => SERIES.some(({ table }) => table === row.table)).map(({ label }) => label)),
  ];
  const bottom = TOP + labels.length * ROW_HEIGHT;
  const grid = [1, 2, 4, 8, 16, 32].flatMap((level) => [
    `<path d="M${position(level)} ${TOP - 6}V${bottom}" stroke="${level === 1 ? "#555" : "#ddd"}"/>`,
    text(position(level), bottom + 16, `${level}×`, 'text-anchor="middle"'),
  ]);
  const names = labels.map((label, index) => text(160, TOP + index * ROW_HEIGHT + 16, label, 'text-anchor="end"'));
  const bars = SERIES.flatMap(({ table, name, colour }, series) => [
    text(220 + series * 80, 42, `■ ${name}`, `fill="${colour}"`),
    ...rows
      .filter((row) => row.table === table)
      .map(({ label, cells }) => {
        const speedUp = Number(cells["Speed-up"]);
        const [left, right] = [position(Math.min(1, speedUp)), position(Math.max(1, speedUp))];
        const y = TOP + labels.indexOf(label) * ROW_HEIGHT + series * BAR_HEIGHT;
        const bar = `<rect x="${left}" y="${y}" width="${right - left}" height="${BAR_HEIGHT - 1}" fill="${colour}"/>`;
        return bar + text(right + 4, y + 10, speedUp.toPrecision(2), 'font-size="11"');
      }),
  ]);
  const title = text(220, 22, "Times as fast as the best of TensorFlow.js, ORT and jax-js", 'font-weight="bold"');
  const opening = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 26}" font-family="sans-serif" font-size="13">`;
  return [
    opening,
    '<rect width="100%" height="100%" fill="#fff"/>',
    title,
    ...grid,
    ...names,
    ...bars,
    "</svg>\n",
  ].join("\n");
}
