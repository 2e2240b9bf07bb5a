import type { Drift, Labels, Listed, Problem, ReplicaCounts } from '../../client/index.js';
import { formatDuration } from '../../model/duration.js';
import { describePools } from '../../model/lease.js';
import type { AnyStatus, LeaseStatus } from '../../model/status.js';
import type { Colors } from './terminal.js';

export type StatusOrListed = AnyStatus | Listed;

const NAMES_SHOWN = 4;

const PHASE_COLORS = {
  Provisioning: 'cyan',
  Waiting: 'yellow',
  Backoff: 'yellow',
  Blocked: 'red',
  Ready: 'green',
  Degraded: 'yellow',
  Deleting: 'cyan',
  Deleted: 'gray',
  Failed: 'red',
  Terminated: 'red',
} as const satisfies Record<Listed['phase'], keyof Colors>;

export function phaseOf({ phase, paused }: StatusOrListed, colors: Colors): string {
  // A newer worker may know more phases.
  return colors[PHASE_COLORS[phase] ?? 'reset'](phase) + (paused ? colors.yellow(' (paused)') : '');
}

export function describeReplicas({ wanted, ready, leased, idle, ...others }: ReplicaCounts, waitingLeases = 0): string {
  // Without leases, every Ready member is idle.
  const leasing = leased || waitingLeases ? { leased, idle } : {};
  const counts = Object.entries({
    ...leasing,
    ...others,
    [`lease${waitingLeases > 1 ? 's' : ''} in the queue`]: waitingLeases,
  });
  const rest = counts.flatMap(([state, count]) => (count ? `${count} ${state}` : []));
  return [`${ready} of ${wanted} ready`, ...rest].join(', ');
}

/** A machine that is gone can still leave something behind, such as a data volume. */
function describeKept({ kept = [], keptUnlisted = 0 }: Pick<Listed, 'kept' | 'keptUnlisted'>): string {
  if (kept.some(({ kind }) => kind === 'server' || kind === 'node')) return 'no longer managed, but not removed';
  const count = kept.length + keptUnlisted;
  return count === 0 ? '' : `${count} thing${count > 1 ? 's' : ''} kept`;
}

/** What matters most about a resource after its phase and problem. */
export function detailOf(status: StatusOrListed): string {
  const { phase, replicas, addresses = [], provisionState, powerState, step = '' } = status;
  if (phase === 'Terminated') return 'apply its spec again to pick it up';
  if (status.kind === 'Lease') return detailOfLease(status);
  if (phase === 'Deleted') return describeKept(status);
  if (replicas) return describeReplicas(replicas, status.waitingLeases);
  if (phase !== 'Ready') return step;
  const holder = status.lease && `held by ${status.lease}`;
  const drift = status.drift && `drifted in ${status.drift.map(({ key }) => key).join(' and ')}`;
  return [...addresses.map(({ address }) => address), provisionState, powerState, holder, drift]
    .filter(Boolean)
    .join(', ');
}

/** The same for a list, which has every address in every phase. */
export function listedDetailOf(listed: Listed | LeaseStatus): string {
  if (listed.kind === 'Lease' || listed.phase === 'Terminated') return detailOf(listed);
  const { phase, addresses = [], keptUntil } = listed;
  const unlessReady = phase === 'Ready' ? [] : addresses.map(({ address }) => address);
  return [
    listed.outdated && 'outdated',
    ...unlessReady,
    keptUntil ? `failed server is deleted ${fromNow(keptUntil)}` : detailOf(listed),
    listed.protected && !listed.pool && 'protected',
  ]
    .filter(Boolean)
    .join(', ');
}

function detailOfLease({ ended, machines, count, pools, expiresAt }: LeaseStatus): string {
  if (ended) return ended;
  if (machines.length === 0) return `for ${count} of ${describePools(pools)}`;
  const names =
    machines.length > NAMES_SHOWN ? `${machines.length} machines` : machines.map(({ name }) => name).join(', ');
  return `${names}; ${expiresAt ? `expires ${fromNow(expiresAt)}` : 'never expires'}`;
}

export function describeLabels(labels: Labels = {}): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .sort()
    .join(',');
}

export function describeDrift({ key, wanted, found }: Drift): string {
  return `${key} is ${found}, but the spec has ${wanted}`;
}

export function describeProblem({ reason, message, fault }: Problem): string {
  return `${reason}: ${message}${fault && !message.includes(fault) ? ` (${fault})` : ''}`;
}

export function ago(time: string): string {
  return `${wholeSeconds(Date.now() - Date.parse(time))} ago`;
}

/** In its largest unit alone, such as `3d`. */
export function ageOf(time: string): string {
  return /^\d+[dhms]/.exec(wholeSeconds(Date.now() - Date.parse(time)))?.[0] ?? '';
}

export function fromNow(time: string): string {
  const ms = Date.parse(time) - Date.now();
  return ms > 0 ? `in ${wholeSeconds(ms + 500)}` : 'now';
}

export function wholeSeconds(ms: number): string {
  return ms < 1000 ? '0s' : formatDuration(Math.floor(ms / 1000) * 1000);
}
