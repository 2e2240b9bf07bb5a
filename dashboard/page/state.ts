import type { Resource } from '../snapshot.js';

/** How a resource is drawn. Each state has a sign of its own, besides its colour. */
export const STATES = ['ready', 'leased', 'building', 'waiting', 'failing', 'paused', 'deleting'] as const;
export type State = (typeof STATES)[number];

export function stateOf({ phase, paused, problem, lease }: Resource): State {
  if (['Blocked', 'Degraded', 'Failed', 'Backoff', 'Terminated'].includes(phase)) return 'failing';
  if (paused) return 'paused';
  if (phase === 'Waiting') return 'waiting';
  if (phase === 'Ready') return lease ? 'leased' : 'ready';
  if (problem) return 'failing';
  return phase === 'Provisioning' ? 'building' : 'deleting';
}
