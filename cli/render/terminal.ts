import { stripVTControlCharacters } from 'node:util';
import picocolors from 'picocolors';
import { replaceControls, withoutControls } from '../../model/text.js';

export type Colors = ReturnType<typeof picocolors.createColors>;

export function canRedraw(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env.TERM !== 'dumb';
}

export function colorsFor(stream: NodeJS.WriteStream): Colors {
  return picocolors.createColors(canRedraw(stream) && !process.env.NO_COLOR);
}

/** Text from a cloud or a user as one line that cannot steer the terminal. */
export function printable(text: string): string {
  return withoutControls(stripVTControlCharacters(text.replace(/\s*[\r\n\t]\s*/g, ' ')));
}

export function printableLines(text: string): string[] {
  return text.trimEnd().split('\n').map(printable);
}

/** A copy of plain data in which all text is printable. Renderers get only such copies, and need not escape text. */
export function sanitized<T>(data: T): T {
  const revive = (_key: string, value: unknown): unknown => (typeof value === 'string' ? printable(value) : value);
  return JSON.parse(JSON.stringify(data), revive) as T;
}

/** Loses nothing: what JSON itself leaves unescaped is escaped too. */
export function toJson(data: unknown, indent = 0): string {
  return escapeControls(JSON.stringify(data, null, indent));
}

/** For JSON or YAML in which every control character but the ends of lines is between double quotes. */
export function escapeControls(text: string): string {
  return replaceControls(text, (character) =>
    character === '\n' ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Prints a command's result on standard output. */
export function printResult<T>({ json }: { json?: boolean }, result: T, render: (result: T) => string[]): void {
  const lines = json ? [toJson(result, 2)] : render(sanitized(result));
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

/** Prints progress or an error on standard error. */
export function printNotice(line: string): void {
  process.stderr.write(`${line}\n`);
}
