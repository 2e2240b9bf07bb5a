// How two specs differ, key by key.
import type { Spec } from './spec.js';

export interface SpecChange {
  /** Such as `server.flavor`. A list counts as one value. */
  key: string;
  /** Absent if the key was not there. User data is given as its size alone. */
  from?: unknown;
  /** Absent if the key is taken out. */
  to?: unknown;
}

type Mapping = Record<string, unknown>;

const isMapping = (value: unknown): value is Mapping =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const valueAt = (mapping: Mapping, key: string): unknown => (Object.hasOwn(mapping, key) ? mapping[key] : undefined);
const USER_DATA_KEYS = ['userData', 'server.userData'];

export function diffSpecs(from: Spec, to: Spec): SpecChange[] {
  return diffValues('', from, to);
}

function diffValues(key: string, from: unknown, to: unknown): SpecChange[] {
  if (isEqual(from, to)) return [];
  if (USER_DATA_KEYS.includes(key)) {
    const [former, latter] = [sizeOf(from), sizeOf(to)];
    return [{ key, from: former, to: latter === former ? '(as long, but changed)' : latter }];
  }
  const [before, after] = [from ?? {}, to ?? {}];
  if (!isMapping(before) || !isMapping(after)) return [{ key, from, to }];
  const names = [...new Set([...Object.keys(before), ...Object.keys(after)])];
  const inner = names.flatMap((name) =>
    diffValues(key ? `${key}.${name}` : name, valueAt(before, name), valueAt(after, name)),
  );
  // An empty map can mean something, as that of a registry without options.
  return inner.length > 0 ? inner : [{ key, from, to }];
}

function isEqual(a: unknown, b: unknown): boolean {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, at) => isEqual(item, b[at]));
  if (!isMapping(a) || !isMapping(b)) return a === b;
  return [...Object.keys(a), ...Object.keys(b)].every((name) => isEqual(valueAt(a, name), valueAt(b, name)));
}

/** People put passwords into user data, so a diff never shows it. */
function sizeOf(userData: unknown): string | undefined {
  if (userData === undefined) return undefined;
  if (isMapping(userData) && 'secret' in userData) return `(secret ${String(userData.secret)})`;
  const text = isMapping(userData) ? Object.values(userData).join('') : (userData as string);
  return `(${text.length} character${text.length === 1 ? '' : 's'})`;
}

/** Labels and `protect` say nothing of a machine, so they can change even while the machine is outdated. */
export function differsOnlyInFleetKeys(from: Spec, to: Spec): boolean {
  const without = { labels: undefined, protect: undefined };
  return isEqual({ ...from, ...without }, { ...to, ...without });
}
