// What a pool's workflow remembers. The keys are stored names: they are carried from run to run.
import type { Dimension } from '../../model/quota.js';
import type { Cause, Reason } from '../../model/reasons.js';
import type { PoolSpec } from '../../model/spec.js';
import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import type { ResourceContext } from '../runtime/resource.js';
import type { AvoidedChoices } from '../server/choices.js';
import { isInFlight, isLeaving, type Member, type Members } from './members.js';

export type PoolContext = ResourceContext<PoolSpec, PoolData>;

export interface PoolData extends LaunchData {
  /** Discovery is done: a complete list of the cloud has shown what was already there. */
  surveyed: boolean;
  members: Members;
  /** How many members the pool has ever had. It gives each member its `born`. */
  births: number;
  /** The fingerprint of the template that `--replace` was given with. A rollout is under way while the spec has it. */
  rollTo?: string;
  /** For each reason, the latest problem that a member has reported. */
  troubles: Partial<Record<Reason, Cause>>;
  /** The quotas that members last reported waiting for. */
  limitedBy?: Dimension[];
  /** The pool's pause and ending, as the members were last told them. */
  told?: string;
  /** When to check that the members' workflows are still open. */
  censusAtMs?: number;
  /** The audit could not read the cloud, so the pool is to probe it. */
  cloudInDoubt?: boolean;
  /** When somebody last applied or scaled the pool. */
  confirmedAtMs?: number;
  /** Something has happened since the last decision, so another pass is due. */
  news?: boolean;
}

/** See launch.ts. */
interface LaunchData {
  /** Absent at full width. */
  width?: number;
  /** Goes up at a batch's first failure, so that the batch's other failures do not lengthen the backoff. */
  batch: number;
  plan?: { resolved: ResolvedTemplate; freshUntilMs: number };
  avoided: AvoidedChoices;
  /** Slots whose member was replaced lately: how many times in a row, and when it may be replaced again. */
  healed: Record<number, { count: number; restUntilMs: number }>;
}

export function newPoolData(): PoolData {
  return { surveyed: false, members: {}, births: 0, batch: 0, avoided: {}, healed: {}, troubles: {} };
}

export function addMember(data: PoolData, slot: number, member: Omit<Member, 'born'>): Member {
  return (data.members[slot] = { ...member, born: data.births++ });
}

/** False only for histories of the first release, in which a member that was paused in mid-work held up the others. */
export function pausedMembersStepAside({ members }: PoolData): boolean {
  const somePausedInMidWork = Object.values(members).some(
    (member) => member.paused && !member.dismissed && (isInFlight(member) || isLeaving(member)),
  );
  return !somePausedInMidWork || patchedInFormat2('paused-members-step-aside');
}
