// What a pool and its members tell each other.
import type { Dimension } from '../model/quota.js';
import type { Cause } from '../model/reasons.js';
import type { IronicRegistration, ServerSpec, ServerTemplate } from '../model/spec.js';
import type { Leftover } from '../model/status.js';
import { signal } from './define.js';
import { fingerprint } from './fingerprint.js';
import type { Ending } from './messages.js';
import type { Pin } from './pin.js';
import type { ResolvedTemplate } from './resolved-template.js';

/** What a member is started with. */
export interface Membership {
  pool: string;
  slot: number;
  pin: Pin;
  /** With the one choice to try. Without a plan, the member only picks up what an earlier one left in its slot. */
  plan?: ResolvedTemplate;
  /** What the pool last said of itself. */
  poolPaused?: boolean;
  poolEnding?: Ending;
  /** For one that is started in an ending pool: when that ending was asked for. */
  askedAtMs?: number;
}

/** All that changes in place. It is sent whole, so only the latest matters. */
export interface PoolOrder {
  paused: boolean;
  ending?: Ending;
  /** Absent if the member alone is to go. */
  poolEnding?: Ending;
  policy: ServerSpec['policy'];
  driverInfo: IronicRegistration['driverInfo'];
  /** The `ironicFingerprint` of the members that `driverInfo` suits. */
  driverInfoFor?: string;
  /** As the member had last reported it when the pool decided. */
  foundNewerAtMs?: number;
  /** Look again now, and with this consent. */
  retry?: { adopt?: boolean };
}

export type MemberState = 'building' | 'waiting' | 'ready' | 'degraded' | 'leaving' | 'gone';

export interface MemberReport {
  slot: number;
  /** Tells it from a member of an earlier pool of that name, in another project. */
  scope?: string;
  /** When it came upon a server that its history did not know. */
  foundNewerAtMs?: number;
  state: MemberState;
  /** The fingerprint of the template that its server has. */
  template: string;
  paused: boolean;
  /** Gone, or in ERROR for longer than `unhealthyAfter`. */
  replaceable: boolean;
  problem?: Cause;
  limitedBy?: Dimension[];
  /** Why its one attempt failed. */
  failure?: Cause;
  kept?: Leftover[];
}

/** Of a template's registration with Ironic, without the part that changes in place. */
export function ironicFingerprint({ register }: ServerTemplate): string | undefined {
  return register?.ironic && fingerprint({ ...register.ironic, driverInfo: undefined });
}

export const poolOrderSignal = signal<[PoolOrder]>('poolOrder');
export const memberReportSignal = signal<[MemberReport]>('memberReport');
