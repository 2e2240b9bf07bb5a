// What lists, inventories and the dashboard show of a resource. It is in the memo, so they need no query of its workflow.
import type { Status } from '../model/status.js';

const LISTED_KEYS = [
  'labels',
  'protected',
  'createdAt',
  'deleting',
  'problem',
  'lease',
  'serverId',
  'addresses',
  'volumeId',
  'parts',
  'image',
  'flavor',
  'zone',
  'keptUntil',
  'nodeUuid',
  'provisionState',
  'powerState',
  'hardware',
] as const;

export interface Listing extends Pick<Status, (typeof LISTED_KEYS)[number]> {
  build?: Build;
}

/** What a member was built from, or what its pool builds from now. */
export interface Build {
  /** The template's fingerprint. */
  template: string;
  /** The image's key, if it is known. */
  image?: string;
  /** Pools only: earlier templates that differ in what changes in place. */
  sameTemplates?: string[];
}

/** Each change of a memo is an event and a write to Temporal's index, so this leaves out what changes often. */
export function listingOf(status: Status, build: Build | undefined): Listing {
  const { kind, problem, addresses } = status;
  const all: Listing = Object.fromEntries(LISTED_KEYS.map((key) => [key, status[key]]));
  const isBeingBuilt = kind === 'Server' && addresses === undefined;
  const { labels, protected: isProtected, deleting, keptUntil } = status;
  return {
    ...(isBeingBuilt ? { labels, protected: isProtected, deleting, keptUntil } : { ...all, build }),
    // A pool's problem counts its members, and lists ask the pool itself.
    problem: problem && kind !== 'Pool' ? { ...problem, nextAttemptAt: undefined, requestId: undefined } : undefined,
  };
}

export function isOutdatedBuild(member: Build, { template, image, sameTemplates = [] }: Build): boolean {
  const hasOtherImage = image !== undefined && (member.image ?? image) !== image;
  return hasOtherImage || ![template, ...sameTemplates].includes(member.template);
}
