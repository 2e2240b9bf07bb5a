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

/** Cuts text that takes more than `width` columns, and marks the cut. */
export function truncate(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let kept = '';
  for (const character of text) {
    if (stringWidth(kept + character) >= width) break;
    kept += character;
  }
  return `${kept}…`;
}

/** Breaks text at spaces. A word that is too long, such as an address, stays whole. */
export function wrap(text: string, width: number): string[] {
  if (stringWidth(text) <= width) return [text];
  const lines: string[] = [];
  for (const word of text.split(' ')) {
    const line = lines.pop();
    if (line === undefined) lines.push(word);
    else lines.push(...(stringWidth(`${line} ${word}`) <= width ? [`${line} ${word}`] : [line, word]));
  }
  return lines;
}
