export const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}%`;

/** In Markdown, as docs/accuracy.md holds it. The first row is the heading. */
export function printTable([heading, ...rows]) {
  const widths = heading.map((_, column) =>
    Math.max(1, ...[heading, ...rows].map((row) => String(row[column]).length)),
  );
  const line = (row) => `| ${row.map((cell, i) => String(cell).padEnd(widths[i])).join(" | ")} |`;
  const rule = `|${widths.map((width) => "-".repeat(width + 2)).join("|")}|`;
  console.log(["", line(heading), rule, ...rows.map(line)].join("\n"));
}

/** Prints each [measure, figure, target, met]. */
export function printFigures(figures) {
  const row = ([measure, figure, target, met]) => [measure, figure, target, met ? "yes" : "NO"];
  printTable([["Measure", "Figure", "Target", "Met"], ...figures.map(row)]);
}
