import type { Row } from "./report.js";

const format = (cell: number | string | undefined) =>
  typeof cell === "number" ? `${Number(cell.toPrecision(3))}` : (cell ?? "");
const line = (cells: string[]) => `| ${cells.join(" | ")} |`;

/** Gives Markdown. Rows with no table are for the JSON alone. */
export function tables(rows: Row[]): string {
  const titles = new Set(rows.map(({ table }) => table).filter(Boolean));
  const blocks = [...titles].map((title) => {
    const own = rows.filter(({ table }) => table === title);
    const columns = [...new Set(own.flatMap(({ cells }) => Object.keys(cells)))];
    const body = own.map(({ label, cells }) => line([label, ...columns.map((column) => format(cells[column]))]));
    return [line([title, ...columns]), line([title, ...columns].map(() => "---")), ...body].join("\n");
  });
  return blocks.join("\n\n");
}
