import { resolve } from 'node:path';
import { decodeText, firstGarbledLine } from '../../common/text.js';
import { FILE_KEYS, USER_DATA_PATHS, type SpecIssue } from '../../model/schema/check.js';
import { MAX_USER_DATA_BYTES } from '../../model/schema/user-data.js';
import { valueAt, type Path } from '../../model/schema/shape.js';
import { describeFileError, normalizeText, readUpTo } from './text.js';

/** Twice the limit, as each CRLF becomes one byte. The schema checks the exact size. */
const MAX_READ_BYTES = 2 * MAX_USER_DATA_BYTES;

/** A copy of `spec` with a file of user data replaced by that file's content, or by no text if there is an issue. */
export async function inlineUserData(spec: unknown, folder: string): Promise<{ value: unknown; issues: SpecIssue[] }> {
  for (const path of USER_DATA_PATHS) {
    const key = FILE_KEYS.find((each) => valueAt(spec, [...path, each]) !== undefined) ?? 'file';
    const file = valueAt(spec, [...path, key]);
    if (typeof file !== 'string' || file === '' || Object.keys(valueAt(spec, path) as object).length > 1) continue;
    const { text = '', base64, problem } = await readUserData(resolve(folder, file), whyNotGzipped(path, key));
    return {
      value: withValue(spec, path, base64 ? { base64 } : key === 'file' ? text : { template: text }),
      issues: problem ? [{ path: [...path, key], message: problem }] : [],
    };
  }
  return { value: spec, issues: [] };
}

function whyNotGzipped(path: Path, key: string): string | undefined {
  if (path[0] !== 'server') return 'Ironic takes only text: unpack it';
  return key === 'file' ? undefined : 'a template has to be text: unpack it, or name it under file';
}

async function readUserData(
  file: string,
  needsText?: string,
): Promise<{ text?: string; base64?: string; problem?: string }> {
  try {
    const bytes = await readUpTo(MAX_READ_BYTES, file);
    const isGzipped = bytes[0] === 0x1f && bytes[1] === 0x8b;
    if (bytes.length > (isGzipped ? MAX_USER_DATA_BYTES : MAX_READ_BYTES))
      return { problem: `${file} is over the ${MAX_USER_DATA_BYTES} bytes that Nova takes` };
    if (isGzipped)
      return needsText ? { problem: `${file} is gzipped, and ${needsText}` } : { base64: bytes.toString('base64') };
    const text = normalizeText(decodeText(bytes));
    if (text.includes('\0') || firstGarbledLine(text, bytes))
      return { problem: `${file} is not UTF-8 text; save it in that encoding` };
    return { text };
  } catch (error) {
    return { problem: `cannot read ${file}: ${describeFileError(error)}` };
  }
}

function withValue(root: unknown, [key, ...rest]: Path, value: unknown): unknown {
  return key === undefined ? value : { ...(root as object), [key]: withValue(valueAt(root, [key]), rest, value) };
}
