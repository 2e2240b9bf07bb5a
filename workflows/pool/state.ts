import type { Dimension } from '../../model/quota.js';
import type { Cause, Reason } from '../../model/reasons.js';
import type { PoolSpec } from '../../model/spec.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import type { Avoided } from '../choices.js';
import type { Describe, Lifecycle } from '../lifecycle/lifecycle.js';
import { patchedInFormat2 } from '../patches.js';
import { countMembers, isInFlight, isLeaving, type Member, type Members } from './members.js';

export interface PoolData {
  /** A complete list has shown what was already there. */
  surveyed: boolean;
  members: Members;
  births: number;
  /** Absent at full width. */
  width?: number;
  /** Moves on at a batch's first failure, so that the rest of that batch does not lengthen the backoff. */
  batch: number;
  plan?: { resolved: ResolvedTemplate; freshUntilMs: number };
  avoided: Avoided;
  /** The template that `--replace` was given with. */
  rollTo?: string;
  /** Slots that were replaced lately: how often in a row, and when they may be again. */
  healed: Record<number, { count: number; restUntilMs: number }>;
  /** The latest words for each reason that a member has. */
  troubles: Partial<Record<Reason, Cause>>;
  limitedBy?: Dimension[];
  /** The pause and the ending that the members were last told of. */
  told?: string;
  /** When to check that the members' workflows are still open. */
  censusAtMs?: number;
  cloudInDoubt?: boolean;
  /** When somebody last applied or scaled it. */
  confirmedAtMs?: number;
  /** Something has happened since the last decision. */
  news?: boolean;
}

export type PoolRun = Lifecycle<PoolSpec, PoolData>;

export function newPoolData(): PoolData {
  return { surveyed: false, members: {}, births: 0, batch: 0, avoided: {}, healed: {}, troubles: {} };
}

export function takeSlot(data: PoolData, slot: number, member: Omit<Member, 'born'>): Member {
  return (data.members[slot] = { ...member, born: data.births++ });
}

export function dismiss(member: Member | undefined): void {
  if (member) Object.assign(member, { dismissed: true, owed: member.owed ?? 'order' });
}

/** In histories of the first release, a member that was paused in mid-work could hold up the others. */
export function pausedMembersStepAside({ members }: PoolData): boolean {
  const inMidWork = Object.values(members).some(
    (it) => it.paused && !it.dismissed && (isInFlight(it) || isLeaving(it)),
  );
  return !inMidWork || patchedInFormat2('paused-members-step-aside');
}

/** After an order that may unblock them, it is for the members to say again that they are blocked. */
export function awaitNewVerdicts(data: PoolData): void {
  for (const member of Object.values(data.members)) member.blocked = undefined;
}

export const describePool: Describe<PoolSpec, PoolData> = ({ spec, data }) => {
  // A spec typed into the Temporal UI has not been checked yet, but then there are no members either.
  const template = data.surveyed ? templateFingerprint(spec.server) : '';
  return { status: { replicas: countMembers(data.members, spec.replicas, template) } };
};
