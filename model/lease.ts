// What a lease asks for. The SDK, a user's workflow and the lease's own workflow all check it here, so it uses no zod.
import { DURATION_PATTERN, formatDuration, parseDuration } from './duration.js';
import { NAME_PATTERN, parseMemberName, poolRef } from './ref.js';
import type { LeaseEnd, LeaseStatus } from './status.js';

/** A lease's machines are listed in one payload. */
const MAX_COUNT = 1000;
const MAX_POOLS = 20;
const TTL_MS = { shortest: 1000, usual: parseDuration('1h'), longest: parseDuration('365d') };

/** A duration such as `'10m'`, or milliseconds. 0 never expires. */
export type Ttl = string | number;

export interface LeaseRequest {
  /** A pool's name, or several in order of preference. */
  pool: string | readonly string[];
  /** How many machines, all from one pool. 1 by default. */
  count?: number;
  /** A member's name, such as `ci-3`, or several. */
  member?: string | readonly string[];
  /** How long the lease lasts without a renewal. One hour by default. */
  ttl?: Ttl;
}

/** A request with defaults filled in. It is the input of a lease's workflow. */
export interface LeaseTerms {
  name: string;
  pools: string[];
  count: number;
  members?: string[];
  ttlMs: number;
}

/** The result still has to pass `objectionToTerms`. */
export function termsOf(name: string, { pool, count, member, ttl }: LeaseRequest): LeaseTerms {
  const namesIn = (given: string | readonly string[] | undefined, prefix: RegExp): string[] => [
    ...new Set([given ?? []].flat().map((each) => String(each).replace(prefix, ''))),
  ];
  const members = namesIn(member, /^server\//).sort();
  return {
    name,
    pools: namesIn(pool, /^pool\//),
    count: count ?? Math.max(1, members.length),
    members: members.length > 0 ? members : undefined,
    ttlMs: ttl === undefined ? TTL_MS.usual : ttlMsOf(ttl),
  };
}

/** NaN for text that is no duration. */
export function ttlMsOf(ttl: Ttl): number {
  if (typeof ttl === 'number') return ttl;
  return ttl === '0' ? 0 : DURATION_PATTERN.test(ttl) ? parseDuration(ttl) : NaN;
}

export function objectionToTtl(ttlMs: unknown): string | undefined {
  const isValid = ttlMs === 0 || (typeof ttlMs === 'number' && ttlMs >= TTL_MS.shortest && ttlMs <= TTL_MS.longest);
  return isValid ? undefined : "A lease's ttl is a duration from 1s to 365d, or 0 for a lease that never expires.";
}

/** What is wrong with the terms, whatever the pools are like. They may have been typed into the Temporal UI. */
export function objectionToTerms(terms: Partial<LeaseTerms> | undefined): string | undefined {
  const { name, pools, count = NaN, members, ttlMs } = terms ?? {};
  const isName = (text: unknown): boolean => typeof text === 'string' && NAME_PATTERN.test(text);
  if (!isName(name)) return "A lease's name has up to 63 lower-case letters, digits and inner hyphens.";
  if (!Array.isArray(pools) || pools.length === 0 || pools.length > MAX_POOLS) {
    return `A lease needs from 1 to ${MAX_POOLS} pools.`;
  }
  const notPool = pools.findIndex((pool) => !isName(pool));
  if (notPool >= 0) return `${JSON.stringify(pools[notPool])} is not the name of a pool.`;
  if (!Number.isInteger(count) || count < 1 || count > MAX_COUNT) {
    return `A lease's count is a whole number from 1 to ${MAX_COUNT}.`;
  }
  return objectionToTtl(ttlMs) ?? (members === undefined ? undefined : objectionToMembers(members, pools, count));
}

function objectionToMembers(members: string[], [pool, ...otherPools]: string[], count: number): string | undefined {
  if (otherPools.length > 0) return 'A lease that names its members takes a single pool.';
  if (!Array.isArray(members) || new Set(members).size !== count) {
    return `The count, ${count}, differs from the number of members that are named. Leave the count out.`;
  }
  const stranger = members.findIndex((member) => parseMemberName(String(member))?.pool !== pool);
  if (stranger < 0) return undefined;
  return `${JSON.stringify(members[stranger])} is not a member of pool/${pool}, whose members are ${pool}-0, ${pool}-1 and so on.`;
}

/** Such as "pool/ci or pool/big". */
export function describePools(pools: string[]): string {
  return pools.map(poolRef).join(' or ');
}

/** Such as "2 machines of pool/ci or pool/big, with a ttl of 1h". */
export function describeTerms({ pools, count, members, ttlMs }: LeaseTerms): string {
  const machines = members?.join(', ') ?? `${count} machine${count === 1 ? '' : 's'}`;
  const ttl = ttlMs === 0 ? 'no expiry' : `a ttl of ${formatDuration(ttlMs)}`;
  return `${machines} of ${describePools(pools)}, with ${ttl}`;
}

/** A sentence that says how a lease has ended. */
export function describeEnd({ ref, ended = 'released', problem, expiresAt }: LeaseStatus): string {
  const how: Record<LeaseEnd, string> = {
    released: 'was released.',
    expired: `expired at ${expiresAt}.`,
    refused: `was refused. ${problem?.message}`,
    revoked: `was ended by its pool. ${problem?.message}`,
  };
  return `${ref} ${how[ended]}`;
}
