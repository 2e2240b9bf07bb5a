// What a pool's workflow remembers. It is carried from run to run, under the keys at the end of this file.
import type { Dimension } from '../../model/quota.js';
import type { Cause, Reason } from '../../model/reasons.js';
import type { PoolSpec } from '../../model/spec.js';
import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import type { StoredKeys } from '../../protocol/stored-keys.js';
import type { ResourceContext } from '../runtime/resource.js';
import type { AvoidedChoices } from '../server/choices.js';
import type { LeaseBook } from './leases.js';
import { isInFlight, isLeaving, type Member, type Vacancies } from './members.js';

export type PoolContext = ResourceContext<PoolSpec, PoolData>;

export interface PoolData extends LaunchData, LeaseData {
  /** Discovery is done: a complete list of the cloud has shown what was already there. */
  discovered: boolean;
  vacancies?: Vacancies;
  /** The delete has looked for stable parts that no member knew of. */
  hasSweptParts?: true;
  /** The names were found in the cloud, and have not yet been as few as wanted. An earlier run may have chosen which go. */
  namesAreInDoubt?: true;
  /** A member that counts as Ready may have no server. See check-servers.ts. */
  serversAreInDoubt?: true;
  /** No member has made a stable part after this time, as far as they have reported. */
  partsMadeByMs?: number;
  warnings?: string[];
  /** The `serial` of the next member. */
  nextSerial: number;
  /** The fingerprint of the template that `--replace` was given with. A rollout is under way while the spec has it. */
  rolloutTemplate?: string;
  /** The fingerprints of earlier templates that differ from the spec's only in what changes in place. */
  sameTemplates?: string[];
  /** Some member may have other registries than the spec. */
  hasChangedRegistries?: true;
  /** The keys of the images that the rollout replaces: those that were old when `--replace` was given. */
  rolloutImages?: string[];
  /** For each reason, the latest problem that a member has reported. */
  memberProblems: Partial<Record<Reason, Cause>>;
  /** The quotas that members last reported waiting for. */
  limitedBy?: Dimension[];
  /** The pool's pause and ending, as the members were last told them. */
  lastBroadcast?: string;
  /** When to check that the members' workflows are still open. */
  checkMembersAtMs?: number;
  /** The audit could not read the cloud, so the pool is to probe it. */
  probeIsDue?: boolean;
  /** When somebody last applied or scaled the pool. */
  specConfirmedAtMs?: number;
  /** The pool was scaled since it last built a member, so being complete does not show that its failures are over. */
  scaledWhileFailing?: boolean;
  /** So many members are unhealthy, some by a registry's word, that none is replaced. */
  brakeHolds?: true;
  /** When healing begins again after that. */
  healFromMs?: number;
  /** The names of members that were deleted or found unhealthy, and whose replacements the story is yet to name. */
  awaitingReplacement?: string[];
  /** Something has happened since the last decision, so the pool must not wait. */
  passIsDue?: boolean;
}

/** See lease-desk.ts. */
interface LeaseData extends LeaseBook {
  /** Something has happened that may concern a lease. */
  deskIsDue?: boolean;
  /** `delete --force`: the leases are ended, and not waited for. */
  revokesLeases?: boolean;
  /** From the audit's last nudge, until the next pass has acted on it. */
  quotaWanted?: number;
}

/** See launch.ts. */
interface LaunchData {
  /** Absent at full width. */
  width?: number;
  /** Goes up at a batch's first failure, so that the batch's other failures do not lengthen the backoff. */
  batch: number;
  resolution?: { resolved: ResolvedTemplate; freshUntilMs: number };
  /** What the name of the template's image last stood for. See image.ts. */
  imageId?: string;
  /** A member has failed for want of room in its server group. */
  groupIsFull?: boolean;
  avoided: AvoidedChoices;
  /** Slots whose member was replaced lately: how many times in a row, and when it may be replaced again. */
  slotBackoffs: Record<number, { count: number; untilMs: number }>;
}

export function newPoolData(): PoolData {
  return { discovered: false, members: {}, nextSerial: 0, batch: 0, avoided: {}, slotBackoffs: {}, memberProblems: {} };
}

/** Has both the next pass and the lease desk look again. */
export function noteChange(data: PoolData): void {
  data.passIsDue = true;
  if (data.leases) data.deskIsDue = true;
}

export function addMember(data: PoolData, slot: number, member: Omit<Member, 'serial'>): Member {
  const vacancy = data.vacancies?.[slot];
  const name = vacancy && {
    hasParts: true as const,
    untried: vacancy.untried,
    homeZone: vacancy.homeZone,
    failures: vacancy.failures,
  };
  delete data.vacancies?.[slot];
  return (data.members[slot] = { ...member, ...name, serial: data.nextSerial++ });
}

/** False only for histories of the first release, in which a member that was paused in mid-work held up the others. */
export function pausedMembersStepAside({ members }: PoolData): boolean {
  const somePausedInMidWork = Object.values(members).some(
    (member) => member.paused && !member.dismissed && (isInFlight(member) || isLeaving(member)),
  );
  return !somePausedInMidWork || patchedInFormat2('paused-members-step-aside');
}

export const POOL_STORED_KEYS: StoredKeys<PoolData> = {
  discovered: 'surveyed',
  members: { each: { serial: 'born', queuedOrder: 'owed', newerThanHistory: 'unexpected' } },
  nextSerial: 'births',
  rolloutTemplate: 'rollTo',
  memberProblems: 'troubles',
  lastBroadcast: 'told',
  checkMembersAtMs: 'censusAtMs',
  probeIsDue: 'cloudInDoubt',
  specConfirmedAtMs: 'confirmedAtMs',
  passIsDue: 'news',
  resolution: 'plan',
  slotBackoffs: { as: 'healed', each: { untilMs: 'restUntilMs' } },
};
