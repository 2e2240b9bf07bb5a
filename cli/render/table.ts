import stringWidth from 'string-width';

/** Lines up rows in columns, and leaves out a column that is empty throughout. */
export function table(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows)
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, stringWidth(cell))));
  return rows.map((row) =>
    row
      .flatMap((cell, column) => (widths[column] ? cell + ' '.repeat(widths[column] - stringWidth(cell)) : []))
      .join('  ')
      .trimEnd(),
  );
}

export function indent(lines: string[]): string[] {
  return lines.map((line) => `  ${line}`);
}
