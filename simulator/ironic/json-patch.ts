import { z } from 'zod';
import { refuse } from '../http/errors.js';
import type { Fields } from './records.js';

export const patchSchema = z.array(
  z.strictObject({
    op: z.enum(['add', 'replace', 'remove']),
    // A path allows no colon or dot. A key that contains either can be set only by replacing the field that holds it.
    path: z.string().regex(/^(\/[\w-]+)+$/),
    value: z.unknown().optional(),
  }),
);

export type Patch = z.infer<typeof patchSchema>;

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null;
}

/** Returns a patched copy. A removed top-level field is left undefined, so that the caller can restore its default. */
export function patched(original: Fields, patch: Patch): Fields {
  const document = structuredClone(original);
  for (const operation of patch) {
    const { op, path, value } = operation;
    const reject = (reason: string): never =>
      refuse(400, `Couldn't apply patch '${JSON.stringify(operation)}'. Reason: ${reason}`);
    const keys = path.slice(1).split('/');
    const [field = ''] = keys;
    if (!Object.hasOwn(original, field))
      refuse(400, `Cannot patch ${path}. Only the following can be updated: ${Object.keys(original).join(', ')}`);
    if (op !== 'remove' && value === undefined) refuse(400, "'add' and 'replace' operations need a value");

    const last = keys.pop() ?? '';
    const parent = keys.reduce((outer, key) => {
      const inner = Object.hasOwn(outer, key) ? outer[key] : undefined;
      return isFields(inner) ? inner : reject(`member '${key}' not found`);
    }, document);
    if (op !== 'add' && !Object.hasOwn(parent, last)) reject(`can't ${op} a non-existent object '${last}'`);
    if (op === 'remove') delete parent[last];
    else parent[last] = value;
  }
  return document;
}
