// Carried state keeps the keys that it was released with. Where the source has a better name for a key, a table of this
// shape gives the stored name, and the two functions translate at continue-as-new.

/** For each key of `T` that needs it: the stored name, or a `Nested` entry. Any other key is stored as it is. */
export type StoredKeys<T> = { [Key in keyof T]?: string | Nested<NonNullable<T[Key]>> };

interface Nested<Value> {
  /** The key's own stored name, if that differs. */
  as?: string;
  /** For the keys of the value. */
  keys?: StoredKeys<Value>;
  /** For a value that is a record: for the keys of each of its entries. */
  each?: StoredKeys<NonNullable<Value[keyof Value]>>;
}

type Table = Record<string, string | { as?: string; keys?: Table; each?: Table } | undefined>;
type Json = Record<string, unknown>;

export function toStoredKeys<T extends object>(value: T, table: StoredKeys<T>): object {
  return translate(value as Json, table as Table, 'toStored');
}

export function fromStoredKeys<T extends object>(stored: object, table: StoredKeys<T>): T {
  return translate(stored as Json, table as Table, 'fromStored') as T;
}

function translate(value: Json, table: Table, direction: 'toStored' | 'fromStored'): Json {
  const result = { ...value };
  for (const [sourceKey, entry] of Object.entries(table)) {
    const { as: storedKey = sourceKey, keys, each } = typeof entry === 'string' ? { as: entry } : (entry ?? {});
    const [from, to] = direction === 'toStored' ? [sourceKey, storedKey] : [storedKey, sourceKey];
    const item = value[from] as Json | undefined;
    delete result[from];
    if (item === undefined) continue;
    const ofEntries = each && Object.fromEntries(Object.keys(item).map((key) => [key, { keys: each }]));
    const inner = keys ?? ofEntries;
    result[to] = inner ? translate(item, inner, direction) : item;
  }
  return result;
}
