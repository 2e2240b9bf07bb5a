export type Kind = 'Server' | 'Pool' | 'Host';

/** A lease has a reference and a status, but no spec. */
export type AnyKind = Kind | 'Lease';

export type LeaseRef = `lease/${string}`;

export const KINDS: readonly Kind[] = ['Server', 'Pool', 'Host'];
export const ALL_KINDS: readonly AnyKind[] = [...KINDS, 'Lease'];
export const NAME_PATTERN = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

/** A reference such as `pool/ci`. It is also the id of the resource's workflow. */
export function refOf({ kind, name }: { kind: AnyKind; name: string }): string {
  return `${kind.toLowerCase()}/${name}`;
}

export function parseRef(ref: string): { kind: AnyKind; name: string } | undefined {
  const [prefix, name = '', ...rest] = ref.split('/');
  const kind = ALL_KINDS.find((candidate) => candidate.toLowerCase() === prefix);
  return kind && rest.length === 0 && NAME_PATTERN.test(name) ? { kind, name } : undefined;
}

export const poolRef = (name: string): string => refOf({ kind: 'Pool', name });
export const leaseRef = (name: string): LeaseRef => `lease/${name}`;

export function memberName(pool: string, slot: number): string {
  return `${pool}-${slot}`;
}

export function memberRef(pool: string, slot: number): string {
  return refOf({ kind: 'Server', name: memberName(pool, slot) });
}

/** The pool and slot that a server of this name would fill, if a pool could give it. */
export function parseMemberName(name: string): { pool: string; slot: number } | undefined {
  const [, pool, slot] = /^(.+)-(0|[1-9]\d{0,4})$/.exec(name) ?? [];
  return pool === undefined ? undefined : { pool, slot: Number(slot) };
}
