// Puts like problems together, so that one fault of 500 members is one entry.
import { ALL_KINDS } from '../../model/ref.js';
import type { Resource, ShownProblem } from '../snapshot.js';
import { stateOf } from './state.js';

export type Troubled = Resource & { problem: ShownProblem };

export interface ProblemGroup {
  key: string;
  /** The resource whose words are shown. */
  example: Troubled;
  resources: Troubled[];
  /** 0: only a person can end it. 1: something is broken. 2: Muster waits, or tries again. */
  rank: 0 | 1 | 2;
  /** False if all its resources only wait. */
  isFailure: boolean;
  since?: string;
}

/** What differs between two servers with one fault: ids, addresses and counts. */
const PARTICULARS = /[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|\d+/gi;

export function groupProblems(resources: Resource[]): ProblemGroup[] {
  const troubled = resources.filter(isTroubled);
  const keyByPoolAndReason = new Map<string, string>();
  const groups = new Map<string, Troubled[]>();
  // A pool repeats its members' problem in words of its own, and a lease repeats its pool's. So servers come first.
  for (const each of ALL_KINDS.flatMap((kind) => troubled.filter((it) => it.kind === kind))) {
    const pool = each.kind === 'Pool' ? each.name : (each.pool ?? each.terms?.pools[0]);
    const cause = `${pool} ${each.problem.reason}`;
    const repeated = keyByPoolAndReason.get(cause);
    const key = repeated && each.kind !== 'Server' ? repeated : keyOf(each);
    if (pool && !repeated) keyByPoolAndReason.set(cause, key);
    const group = groups.get(key) ?? [];
    group.push(each);
    groups.set(key, group);
  }
  return [...groups]
    .map(([key, all]) => groupOf(key, all))
    .sort((a, b) => a.rank - b.rank || Number(b.isFailure) - Number(a.isFailure) || a.key.localeCompare(b.key));
}

/** A lease that waits its turn is what a busy pool looks like. */
function isTroubled(resource: Resource): resource is Troubled {
  const { kind, phase, problem } = resource;
  if (!problem) return false;
  return !(kind === 'Lease' && phase === 'Waiting' && ['PoolFull', 'MemberLeased'].includes(problem.reason));
}

function keyOf({ name, cloud, problem: { reason, fault, message = '' } }: Troubled): string {
  const ownName = new RegExp(`(?<![\\w-])${name}(?![\\w-])`, 'g');
  return JSON.stringify([reason, cloud, (fault ?? message).replace(ownName, '#').replace(PARTICULARS, '#')]);
}

function groupOf(key: string, resources: Troubled[]): ProblemGroup {
  const has = (...phases: Resource['phase'][]): boolean => resources.some(({ phase }) => phases.includes(phase));
  return {
    key,
    example: resources.find(({ problem }) => problem.message) ?? resources[0]!,
    resources,
    rank: has('Blocked', 'Failed', 'Terminated') ? 0 : has('Degraded') ? 1 : 2,
    isFailure: resources.some((each) => stateOf(each) === 'failing'),
    since: resources.flatMap(({ problem }) => problem.since ?? []).sort()[0],
  };
}
