// The one way from a file's bytes to its text.
import { isUtf8 } from 'node:buffer';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** A byte order mark decides between UTF-8 and UTF-16. Bytes that cannot be decoded become U+FFFD. */
export function decodeText(bytes: Uint8Array, encodingWithoutMark = 'utf-8'): string {
  return legacyHookDecode(bytes, encodingWithoutMark);
}

/** The first line of `text` that lost bytes in decoding, as a file in a legacy code page does. */
export function firstGarbledLine(text: string, bytes: Uint8Array): number | undefined {
  const offset = text.indexOf('\uFFFD');
  return offset < 0 || isUtf8(bytes) ? undefined : lineAt(text, offset);
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}
