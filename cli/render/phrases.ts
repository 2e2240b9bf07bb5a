import type { Listed, Problem, ReplicaCounts, Status } from '../../client/index.js';
import { formatDuration } from '../../model/duration.js';
import type { Colors } from './terminal.js';

export type StatusOrListed = Status | Listed;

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

export function describeReplicas({ wanted, ready, ...others }: ReplicaCounts): string {
  const rest = Object.entries(others).flatMap(([state, count]) => (count > 0 ? `${count} ${state}` : []));
  return [`${ready} of ${wanted} ready`, ...rest].join(', ');
}

/** What matters most about a resource after its phase and problem. */
export function detailOf(status: StatusOrListed): string {
  const { phase, replicas, addresses = [], provisionState, powerState, step = '' } = status;
  if (phase === 'Terminated') return 'apply its spec again to pick it up';
  if (phase === 'Deleted') return status.kept?.length ? 'no longer managed, but not removed' : '';
  if (replicas) return describeReplicas(replicas);
  if (phase !== 'Ready') return step;
  return [...addresses.map(({ address }) => address), provisionState, powerState].filter(Boolean).join(', ');
}

export function describeProblem({ reason, message, fault }: Problem): string {
  return `${reason}: ${message}${fault && !message.includes(fault) ? ` (${fault})` : ''}`;
}

export function ago(time: string): string {
  return `${wholeSeconds(Date.now() - Date.parse(time))} ago`;
}

export function fromNow(time: string): string {
  const ms = Date.parse(time) - Date.now();
  return ms > 0 ? `in ${wholeSeconds(ms + 500)}` : 'now';
}

export function wholeSeconds(ms: number): string {
  return ms < 1000 ? '0s' : formatDuration(Math.floor(ms / 1000) * 1000);
}
