import { createReadStream } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { messageOf } from '../../common/errors.js';
import { decodeText, firstGarbledLine } from '../../common/text.js';
import { unreadableFile } from './problems.js';

/** Room for some ten thousand hosts. */
export const MAX_FILE_BYTES = 4 * 1024 * 1024;

/** Stops just past the limit, so that a huge file or an endless pipe is refused at once. */
export async function readUpTo(limitBytes: number, from: string | AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of typeof from === 'string' ? (createReadStream(from) as AsyncIterable<Buffer>) : from) {
    chunks.push(chunk);
    if ((size += chunk.length) > limitBytes) break;
  }
  return Buffer.concat(chunks);
}

export function describeFileError(error: unknown): string {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
}

/** Drops what editors add, so that a file means the same wherever it was saved. Joined files have several BOMs. */
export function normalizeText(text: string): string {
  return text.replace(/\r+\n|\r/g, '\n').replace(/^\uFEFF/gm, '');
}

export function decodeSpecText(content: string | Uint8Array, file: string): string {
  const bytes = Buffer.from(content);
  if (bytes.length > MAX_FILE_BYTES) throw unreadableFile(file, `is over ${MAX_FILE_BYTES / 2 ** 20} MiB; split it up`);
  const text = normalizeText(decodeText(bytes, unmarkedYamlEncoding(bytes)));
  if (text.includes('\0')) throw unreadableFile(file, 'is not text in UTF-8 or UTF-16');
  const garbledLine = firstGarbledLine(text, bytes);
  if (garbledLine) throw unreadableFile(file, 'is not valid UTF-8; save the file in that encoding', garbledLine);
  return text;
}

/** YAML 1.2, section 5.2: UTF-16 needs no byte order mark, as the first character is ASCII and half of it is zero. */
function unmarkedYamlEncoding([first, second]: Buffer): string {
  if (first === 0) return 'utf-16be';
  return second === 0 ? 'utf-16le' : 'utf-8';
}
