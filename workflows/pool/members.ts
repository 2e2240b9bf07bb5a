import type { Reason } from '../../model/reasons.js';
import type { ReplicaCounts } from '../../model/status.js';
import type { MemberState } from '../../protocol/membership.js';

/** A taken slot. A pool carries up to 10,000 of these from run to run, so all but three keys are mostly absent. */
export interface Member {
  /**
   * As it last reported, or: `unconfirmed`, a workflow has the slot's id, but whose is not known; `unknown`, it is ours
   * and has yet to report; `lost`, the slot may hold a server but has no workflow.
   */
  state: Exclude<MemberState, 'gone'> | 'unconfirmed' | 'unknown' | 'lost';
  template: string;
  /** Higher is newer. */
  born: number;
  /** The pool has told it to go, or is about to. */
  dismissed?: boolean;
  /** It is owed an order: the current one, or that and a retry. */
  owed?: 'order' | 'retry';
  paused?: boolean;
  replaceable?: boolean;
  reason?: Reason;
  blocked?: boolean;
  /** While it builds: the batch that it was started in, and its flavor and zone. */
  batch?: number;
  choice?: string;
  /** It, or its server, is newer than the pool's history. Then the spec may be outdated too. */
  unexpected?: boolean;
  /** As it last reported before it was dismissed. */
  foundNewerAtMs?: number;
}

export type Members = Record<number, Member>;
export type Slotted = Member & { slot: number };

export function listMembers(members: Members): Slotted[] {
  return Object.entries(members).map(([slot, member]) => ({ ...member, slot: Number(slot) }));
}

export const isLeaving = ({ state, dismissed }: Member): boolean => dismissed === true || state === 'leaving';
export const isUnsure = ({ state }: Member): boolean => ['unconfirmed', 'unknown', 'lost'].includes(state);
export const isInFlight = (member: Member): boolean =>
  !isLeaving(member) && (member.state === 'building' || member.state === 'waiting');

export function countMembers(members: Members, wanted: number, template: string): ReplicaCounts {
  const counts = { wanted, ready: 0, building: 0, waiting: 0, degraded: 0, deleting: 0, outdated: 0 };
  for (const member of Object.values(members)) {
    const { state } = member;
    if (isLeaving(member)) counts.deleting++;
    else if (state === 'ready' || state === 'waiting' || state === 'degraded') counts[state]++;
    else counts.building++;
    if (!isLeaving(member) && !isUnsure(member) && member.template !== template) counts.outdated++;
  }
  return counts;
}
