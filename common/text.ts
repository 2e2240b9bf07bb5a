// The one way from a file's bytes to its text.
import { isUtf8 } from 'node:buffer';
import { createTextFileResource } from 'cspell-io';

/** The library wants to know where the bytes came from, and makes no use of it here. */
const NO_URL = new URL('file:///');

/** Reads UTF-8 and UTF-16, with or without a byte order mark. Bytes that are neither become U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  return createTextFileResource({ url: NO_URL, content: new Uint8Array(bytes) }).getText();
}

/** The first line of `text` that lost bytes in decoding, as a file in a legacy code page does. */
export function firstGarbledLine(text: string, bytes: Uint8Array): number | undefined {
  const offset = text.indexOf('\uFFFD');
  return offset < 0 || isUtf8(bytes) ? undefined : lineAt(text, offset);
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}
