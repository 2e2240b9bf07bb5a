// The stamp on servers, volumes and floating IPs, by which Muster proves that they are its own.
import type { ResourceKind } from '../model/template.js';

/** The reverse of the order of creation. A volume can only be deleted once its server is gone. */
export const DELETE_ORDER: readonly ResourceKind[] = ['address', 'server', 'volume'];

export interface Stamp {
  installation: string;
  pool?: string;
  server: string;
  attempt: string;
  /** The fingerprint of the template that a server was built from. */
  template?: string;
  /** An imported server's own id. It keeps its name, so this is what tells it from a copy. */
  id?: string;
}

const KEYS = ['installation', 'pool', 'server', 'attempt', 'template', 'id'] as const;
export const STAMP_KEYS: readonly string[] = KEYS.map((key) => `muster:${key}`);

export function stampToMetadata(stamp: Stamp): Record<string, string> {
  return Object.fromEntries(KEYS.flatMap((key) => (stamp[key] ? [[`muster:${key}`, stamp[key]]] : [])));
}

export function stampFromMetadata(metadata: Readonly<Record<string, unknown>>): Stamp | undefined {
  const [installation, pool, server, attempt, template, id] = KEYS.map((key) => {
    const value = metadata[`muster:${key}`];
    return typeof value === 'string' && value !== '' ? value : undefined;
  });
  return installation && server && attempt
    ? { installation, pool, server, attempt, template, ...(id && { id }) }
    : undefined;
}

/** Leaves out the template, to stay within the 255 characters of a description. */
export function stampToDescription(stamp: Stamp): string {
  return metadataToDescription(stampToMetadata({ ...stamp, template: undefined, id: undefined }));
}

export function stampFromDescription(description: string): Stamp | undefined {
  return stampFromMetadata(descriptionToMetadata(description));
}

export function metadataToDescription(metadata: Record<string, string>): string {
  return Object.entries(metadata)
    .map((pair) => pair.join('='))
    .join(' ');
}

export function descriptionToMetadata(description: string): Record<string, string> {
  return Object.fromEntries(description.split(' ').map((pair) => pair.split('=', 2) as [string, string]));
}

export type Owner = Pick<Stamp, 'installation' | 'pool' | 'server'>;

export function isSameOwner(found: Owner | undefined, ours: Owner): boolean {
  return found?.installation === ours.installation && found.server === ours.server && found.pool === ours.pool;
}

/** A server, volume or floating IP with any installation's stamp, as the cloud last showed it. */
export interface StampedResource {
  kind: ResourceKind;
  id: string;
  /** For a floating IP, the address. */
  name: string;
  status: string;
  deleting: boolean;
  /** Servers only, by the cloud's clock. */
  createdAt?: string;
  stamp: Stamp;
}

/** Metadata is easily copied, so the stamp proves nothing about a server whose id, or else name, is not the stamped one. */
export function mayBeCopy({ kind, id, name, stamp }: StampedResource): boolean {
  return kind === 'server' && (stamp.id ? stamp.id !== id : name !== stamp.server);
}

/** The live servers that were made after `ms`, with their volumes and floating IPs. */
export function madeAfter(own: readonly StampedResource[], ms = Infinity): StampedResource[] {
  const servers = own.filter((owned) => isLiveServer(owned) && Date.parse(owned.createdAt ?? '') > ms);
  const attempts = new Set(servers.map(({ stamp }) => stamp.attempt));
  return own.filter(({ stamp }) => attempts.has(stamp.attempt));
}

/** A server that is provably Muster's, and is not being deleted. */
export function isLiveServer(owned: StampedResource): boolean {
  return owned.kind === 'server' && !owned.deleting && !mayBeCopy(owned);
}
