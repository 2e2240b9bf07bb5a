import { stripVTControlCharacters } from 'node:util';

const widthOf = (cell = ''): number => stripVTControlCharacters(cell).length;

/** Lines up rows in columns, and leaves out a column that is empty throughout. */
export function table(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows)
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, widthOf(cell))));
  return rows.map((row) =>
    row
      .flatMap((cell, column) => (widths[column] ? cell + ' '.repeat(widths[column] - widthOf(cell)) : []))
      .join('  ')
      .trimEnd(),
  );
}

export function indent(lines: string[]): string[] {
  return lines.map((line) => `  ${line}`);
}
