// What a pool and its members tell each other.
import type { Dimension } from '../model/quota.js';
import type { Cause, Reason } from '../model/reasons.js';
import type { ServerSpec } from '../model/spec.js';
import type { Address, ConsoleLog, Leftover } from '../model/status.js';
import type { LeaveReason } from '../model/template.js';
import { signal } from './define.js';
import type { InPlaceSettings } from './in-place.js';
import type { LeaseId } from './lease.js';
import type { Purpose } from './ledger.js';
import type { Asker, Ending } from './messages.js';
import type { PartId } from './parts.js';
import type { Pin } from './pin.js';
import type { ResolvedTemplate } from './resolved-template.js';

export const poolOrderSignal = signal<[PoolOrder]>('poolOrder');
export const memberReportSignal = signal<[MemberReport]>('memberReport');
export const holderOrderSignal = signal<[HolderOrder]>('holderOrder');

/** What a member's workflow is started with. */
export interface Membership {
  pool: string;
  slot: number;
  pin: Pin;
  /** The resolved template, with the one choice to try. Without it, the member only picks up what an earlier member left in the slot. */
  plan?: ResolvedTemplate;
  purpose?: Purpose;
  /** Set if the slot's name has, or may have, stable parts: those that the pool knows of. */
  parts?: PartId[];
  /** The pool has no use for the slot's name any more. The member builds nothing, and removes the name's parts. */
  clears?: true;
  /** With `clears`: the pool has lost the record of which name was to go, so no data is deleted. */
  keepsVolumes?: true;
  /** From a pool that ends or gives up the name: a stable part that was made after this time is newer than that request. */
  partsCutoffMs?: number;
  /** What the pool last said of itself. */
  poolPaused?: boolean;
  poolEnding?: Ending;
  /** For a member that is started in an ending pool: when that ending was asked for. */
  askedAtMs?: number;
}

/** False for a member that was started only to pick up a server, or that has used its one attempt. */
export function mayBuild(member: Membership | undefined): boolean {
  return member?.plan !== undefined;
}

/** From a pool to a member. An order is always sent whole, so only the latest matters. */
export interface PoolOrder extends InPlaceSettings {
  paused: boolean;
  /** Tells the member to go. */
  ending?: Ending;
  /** Set if the pool itself has chosen the member to go. */
  dismissedFor?: LeaveReason;
  /** Takes that back. Only a member that is still draining can stay. */
  recalled?: true;
  /** Answers a member that wants a turn. */
  hasTurn?: true;
  /** Absent if the member alone is to go. */
  poolEnding?: Ending;
  /** With `poolEnding`: when that ending was asked for. */
  askedAtMs?: number;
  /** With `poolEnding`. See `Membership`. */
  partsCutoffMs?: number;
  /** For a member that lacks the template of its server. */
  template?: ServerSpec['server'];
  policy: ServerSpec['policy'];
  protect?: boolean;
  /** Echoes the member's last report, so that the member can tell whether the pool knew of its newer server. */
  foundNewerAtMs?: number;
  /** The uid of a lease that has ended. A member that knows any other holder refuses to go. */
  released?: string;
  /** Tells the member to try again now, with this consent, and to send a report. */
  retry?: { adopt?: boolean };
}

/**
 * From a pool to a member: a change of holder. The member takes it only if it has no other holder, and always answers
 * with a report. So a pool that has lost track cannot put a member in two leases.
 */
export interface HolderOrder {
  /** Absent to free the member. */
  lease?: LeaseId;
  /** The holder has the machine already, so the member takes the order whatever state it is in. */
  granted?: boolean;
  /** The uid of a lease that has ended. */
  released?: string;
}

/** By this a pool tells the answer to its order from a report that was sent before. */
export function ticketOf({ lease, released }: { lease?: { uid: string }; released?: string }): string {
  return `${released ?? ''}>${lease?.uid ?? ''}`;
}

/** `waiting` is for quota. `leaving` is a rollback or a delete, and `gone` the end of either. */
export type MemberState = 'building' | 'waiting' | 'ready' | 'degraded' | 'leaving' | 'gone';

/** One fact about a member's server, from one source. */
export interface Condition {
  /** `Launched`: the build is over. `Healthy`: the server runs. `Registered`: a registry has accepted the server. */
  type: 'Launched' | 'Healthy' | 'Registered';
  /** `nova`, a registry's name, or `registries` for their word on its health. */
  source: string;
  ok: boolean;
  /** What is wrong and since when, if the source says. */
  reason?: Reason;
  sinceMs?: number;
}

/** From a member to its pool. */
export interface MemberReport {
  slot: number;
  /**
   * Tells this member's server from others that have had the slot. It is the id of the attempt, which is stamped on the
   * server and so outlives a termination. Absent before and after the attempt, and from workers of the first release.
   */
  uid?: string;
  /** Tells the member from a member of an earlier pool with the same name, in another project. */
  scope?: string;
  /** When the member found a server that its history did not know. */
  foundNewerAtMs?: number;
  state: MemberState;
  /** As they stood when the report was sent. Absent from workers of the first release. */
  conditions?: Condition[];
  /** The fingerprint of the template that the member's server has. */
  template: string;
  /** The member has picked up its server, and knows no more of that template than the fingerprint. */
  lacksTemplate?: true;
  /** The key of the image that the member's server was built from, once the server is built. */
  image?: string;
  /** The server differs from its spec. */
  drifted?: true;
  /** How many times the server's addresses have changed since it was built. */
  addressChanges?: number;
  paused: boolean;
  /** Only with `availabilityZone: {spread}`. */
  zone?: string;
  /** The zone that its data volumes keep it in. */
  homeZone?: string;
  /** The stable parts of its name. They are still there when the member is gone. */
  parts?: PartId[];
  /** The member is removing those parts. */
  clearing?: true;
  /** The member has made no part after this time. */
  partsMadeByMs?: number;
  /** The member has left the parts, as one was made after this time. */
  sparedPartsAfterMs?: number;
  warnings?: string[];
  /** The member has yet to make a change in place. */
  registering?: true;
  /** That change takes the member out of service for a moment, so it needs a turn. */
  turn?: 'wanted' | 'taken';
  /** The member goes for `dismissedFor` alone, and can still be recalled. */
  draining?: true;
  /** The server is gone, or has been in ill health for longer than `unhealthyAfter`. */
  replaceable: boolean;
  problem?: Cause;
  limitedBy?: Dimension[];
  /** For a member with a purpose: its hold is not granted yet. */
  unreserved?: boolean;
  /** For a member of a group that waits for quota: how many such members the project's whole limit has room for. */
  fitsAtMost?: number;
  createdAtMs?: number;
  /** The lease that the member knows to hold it, with what that lease needs to know of the member. */
  holder?: { lease: LeaseId; addresses: Address[] };
  serverId?: string;
  /** The ticket of the last change of holder that the member was sent. */
  answered?: string;
  /** Why the member's one attempt failed. */
  failure?: Cause;
  /** The member's server has failed, and `policy.keepFailed` keeps it. */
  keepsFailed?: true;
  /** From a member whose server failed after it had booted. */
  console?: ConsoleLog;
  /** A person has asked for the member to be replaced, or has deleted it. */
  request?: Asker & { to: 'replace' | 'delete' };
  /** The leftovers of a member that is gone. */
  kept?: Leftover[];
}
