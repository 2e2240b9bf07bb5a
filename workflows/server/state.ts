import { uuid4 } from '@temporalio/workflow';
import type { Cause } from '../../model/reasons.js';
import type { ServerSpec } from '../../model/spec.js';
import type { Address } from '../../model/status.js';
import { resourceKindsOf, type Registration, type ResourceKind } from '../../model/template.js';
import type { Nudge } from '../../protocol/audit.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { Membership } from '../../protocol/membership.js';
import type { Choice, ResolvedTemplate } from '../../protocol/resolved-template.js';
import type { Owner, Stamp } from '../../protocol/stamp.js';
import type { Avoided } from '../choices.js';
import type { Describe, Lifecycle } from '../lifecycle/lifecycle.js';

/** One thing in the cloud. It is recorded before its create is sent, so its undo is never forgotten. */
export interface Made {
  id?: string;
  createdAtMs?: number;
  /** When it was accepted, by the cloud's clock. */
  cloudTimeMs?: number;
  /** A create's answer was lost. Only a list begun after this time shows that it made nothing. */
  doubtUntilMs?: number;
  /** A create was given up for lost, so there may be a twin. */
  lost?: boolean;
  deletingSinceMs?: number;
}

export interface Registered extends Registration {
  done: boolean;
  /** What the registry gave back, for its undo. */
  receipt?: Record<string, unknown>;
  drainUntilMs?: number;
}

export type Step = 'reserve' | 'volume' | 'boot' | 'address' | 'handover' | 'readiness';

export interface Attempt {
  id: string;
  /** The fingerprint of the template that it builds. */
  template: string;
  plan?: ResolvedTemplate;
  choice?: Choice;
  done: Step[];
  made: Partial<Record<ResourceKind, Made>>;
  registered: Registered[];
  addresses?: Address[];
  nodeUuid?: string;
  reachableByMs?: number;
  /** Picked up, adopted or once Ready: a failure no longer rolls it back. */
  protected?: boolean;
  /** Being undone. */
  over?: boolean;
}

export interface ServerData {
  member?: Membership;
  /** A complete list has shown what was already there. */
  surveyed: boolean;
  attempt?: Attempt;
  avoided: Avoided;
  /** What is wrong with a protected server. */
  health?: { cause: Cause; sinceMs: number; replaceable: boolean };
  nudge?: Nudge & { rebuild?: boolean };
  /** Why a member's one attempt failed. */
  failure?: Cause;
  /** Audit has seen a server of its name from an attempt that it does not know. */
  newerSeen?: boolean;
  /** When it came upon such a server, and set out to pick it up. */
  foundNewerAtMs?: number;
  /** Its pool told it to go before hearing of that server, so it ends and leaves the server. */
  spared?: boolean;
  /** Such servers beside its own. Only a person can say which is to stay. */
  namesakes?: { id: string; attempt: string }[];
}

export type ServerRun = Lifecycle<ServerSpec, ServerData>;

export function newAttempt(run: ServerRun): Attempt {
  const id = uuid4().replaceAll('-', '').slice(-16);
  return { id, template: templateFingerprint(run.spec.server), done: [], made: {}, registered: [] };
}

export function ownerOf(run: ServerRun): Owner {
  return { installation: run.pin.installation, pool: run.data.member?.pool, server: run.spec.name };
}

export function stampOf(run: ServerRun, attempt: Attempt): Stamp {
  return { ...ownerOf(run), attempt: attempt.id, template: attempt.template };
}

/** Whether anything of the attempt is, or may be, in the cloud. */
export function hasTouchedCloud({ made }: Attempt): boolean {
  return Object.values(made).some(({ id, doubtUntilMs }) => id !== undefined || doubtUntilMs !== undefined);
}

export function hasNoServer({ attempt }: ServerData): boolean {
  return attempt?.made.server?.id === undefined && attempt?.made.server?.doubtUntilMs === undefined;
}

export const describeServer: Describe<ServerSpec, ServerData> = ({ data, spec, state }) => {
  const { attempt, member, surveyed, health, namesakes } = data;
  const { server, volume } = attempt?.made ?? {};
  const status = {
    pool: member?.pool,
    serverId: server?.id,
    addresses: attempt?.addresses,
    volumeId: volume?.id,
    nodeUuid: attempt?.nodeUuid,
  };
  if (!surveyed) return { status };
  const settled = attempt?.protected && !attempt.over && state.ending !== 'delete';
  const kinds = new Set([...resourceKindsOf(spec.server), ...(Object.keys(attempt?.made ?? {}) as ResourceKind[])]);
  const ids = Object.fromEntries([...kinds].map((kind) => [kind, (settled && attempt.made[kind]?.id) || null]));
  const reported = namesakes?.map((namesake) => namesake.attempt);
  return { status, memo: { owns: { attempt: attempt?.id, ids, health: health?.cause.reason, reported } } };
};
