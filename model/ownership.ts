/** Where a resource lives, fixed at its first use, so that swapped credentials cannot redirect its work. */
export interface Pin {
  cloud: string;
  installation: string;
  projectId?: string;
  region?: string;
  /** Names the ledger and the audit that it shares: `project/ID/REGION` or `ironic/KEY`. */
  scope: string;
}

export type ResourceKind = 'server' | 'volume' | 'address';

/** The reverse of the order in which they are made: a volume can only go once its server has. */
export const UNDO_ORDER: readonly ResourceKind[] = ['address', 'server', 'volume'];

/** The proof of ownership on a server, volume or address. */
export interface Stamp {
  installation: string;
  pool?: string;
  server: string;
  attempt: string;
  /** The fingerprint of the template that a server was built from. */
  template?: string;
}

const KEYS = ['installation', 'pool', 'server', 'attempt', 'template'] as const;
export const STAMP_KEYS: readonly string[] = KEYS.map((key) => `muster:${key}`);

export function stampToMetadata(stamp: Stamp): Record<string, string> {
  return Object.fromEntries(KEYS.flatMap((key) => (stamp[key] ? [[`muster:${key}`, stamp[key]]] : [])));
}

export function stampFromMetadata(metadata: Readonly<Record<string, unknown>>): Stamp | undefined {
  const [installation, pool, server, attempt, template] = KEYS.map((key) => {
    const value = metadata[`muster:${key}`];
    return typeof value === 'string' && value !== '' ? value : undefined;
  });
  return installation && server && attempt ? { installation, pool, server, attempt, template } : undefined;
}

/** Leaves out the template, to stay within the 255 characters of a description. */
export function stampToDescription(stamp: Stamp): string {
  return Object.entries(stampToMetadata({ ...stamp, template: undefined }))
    .map((pair) => pair.join('='))
    .join(' ');
}

export function stampFromDescription(description: string): Stamp | undefined {
  const pairs = description.split(' ').map((pair) => pair.split('=', 2) as [string, string]);
  return stampFromMetadata(Object.fromEntries(pairs));
}

export type Owner = Pick<Stamp, 'installation' | 'pool' | 'server'>;

export function isSameOwner(found: Stamp | undefined, ours: Owner): boolean {
  return found?.installation === ours.installation && found.server === ours.server && found.pool === ours.pool;
}

/** A stamped server, volume or address, as the cloud last showed it. */
export interface Owned {
  kind: ResourceKind;
  id: string;
  /** For an address, the address itself. */
  name: string;
  status: string;
  deleting: boolean;
  /** Of a server, by the cloud's clock. */
  createdAt?: string;
  stamp: Stamp;
}

/** Metadata is easily copied, so under another name a stamp alone proves nothing. */
export function mayBeCopy({ kind, name, stamp }: Owned): boolean {
  return kind === 'server' && name !== stamp.server;
}

/** The live servers that were made after that time, with their volumes and addresses. */
export function madeAfter(own: readonly Owned[], ms = Infinity): Owned[] {
  const servers = own.filter((owned) => isLiveServer(owned) && Date.parse(owned.createdAt ?? '') > ms);
  const attempts = new Set(servers.map(({ stamp }) => stamp.attempt));
  return own.filter(({ stamp }) => attempts.has(stamp.attempt));
}

/** A server that is provably Muster's, and is not on its way out. */
export function isLiveServer(owned: Owned): boolean {
  return owned.kind === 'server' && !owned.deleting && !mayBeCopy(owned);
}
