import type { Reason } from '../../model/reasons.js';
import type { ReplicaCounts } from '../../model/status.js';
import type { MemberState } from '../../protocol/membership.js';
import { assign } from '../runtime/assign.js';

/** What a pool knows of a taken slot. A pool carries up to 10,000 of these, so all but three keys are mostly absent. */
export interface Member {
  /**
   * What the member last reported, or one of the pool's own states:
   * - `unconfirmed`: a workflow may have the slot's id, but it may not be this pool's member.
   * - `unknown`: the workflow is this pool's member, and has yet to report.
   * - `lost`: the slot may hold a server, but has no workflow.
   */
  state: Exclude<MemberState, 'gone'> | 'unconfirmed' | 'unknown' | 'lost';
  /** The fingerprint of the member's template. */
  template: string;
  /** Higher is newer. */
  serial: number;
  /** The pool has told the member to go, or is about to. */
  dismissed?: boolean;
  /** An order is queued for the member: the pool's current order, or that order with a retry. */
  queuedOrder?: 'order' | 'retry';
  paused?: boolean;
  replaceable?: boolean;
  /** The reason of the member's problem, and whether that problem needs a person. */
  reason?: Reason;
  blocked?: boolean;
  /** While the member builds: the batch that it was started in, and the label of its flavor and zone. */
  batch?: number;
  choice?: string;
  /** The member, or its server, is newer than the pool's history. Then the pool may have been restored with an old spec. */
  newerThanHistory?: boolean;
  /** From the member's last report before it was dismissed. */
  foundNewerAtMs?: number;
}

/** By slot. */
export type Members = Record<number, Member>;
export type SlottedMember = Member & { slot: number };

export function listMembers(members: Members): SlottedMember[] {
  return Object.entries(members).map(([slot, member]) => ({ ...member, slot: Number(slot) }));
}

export const isLeaving = ({ state, dismissed }: Member): boolean => dismissed === true || state === 'leaving';
/** The pool does not know what the slot holds. */
export const isUnsure = ({ state }: Member): boolean => ['unconfirmed', 'unknown', 'lost'].includes(state);
/** The member is building, or waiting for quota. */
export const isInFlight = (member: Member): boolean =>
  !isLeaving(member) && (member.state === 'building' || member.state === 'waiting');

/** Marks a member to go, and queues the order that tells it so. */
export function dismiss(member: Member | undefined): void {
  if (member) assign(member, { dismissed: true, queuedOrder: member.queuedOrder ?? 'order' });
}

/** After an order that may unblock members, each member that is still blocked has to report that again. */
export function clearBlockedFlags(members: Members): void {
  for (const member of Object.values(members)) member.blocked = undefined;
}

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
