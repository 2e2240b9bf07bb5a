// The page's first line: is the fleet well?
import type { Resource, Snapshot } from '../snapshot.js';
import { arrange } from './fleet.js';
import type { Notice } from './notice.js';
import { groupProblems, type ProblemGroup } from './problem-groups.js';
import { stateOf, type State } from './state.js';
import { counted, joined, number } from './words.js';

export interface Verdict {
  title: string;
  detail?: string;
  state?: State;
}

/** `shown` and `problems` are what the filter lets through of the snapshot. */
export function verdictOf(snapshot: Snapshot | undefined, shown: Resource[], problems: ProblemGroup[]): Verdict {
  const all = snapshot?.resources;
  if (!all) return { title: 'Reading the fleet…' };
  if (all.length === 0)
    return {
      title: 'Nothing here yet',
      detail: 'Run muster apply -f FILE, and its servers, pools and hosts appear here.',
    };

  const keys = new Set(problems.map(({ key }) => key));
  const hidden = shown.length < all.length ? groupProblems(all).filter(({ key }) => !keys.has(key)).length : 0;
  const filtered =
    shown.length < all.length &&
    `the filter hides ${counted(all.length - shown.length, 'resource')}${hidden ? ` and ${counted(hidden, 'problem')}` : ''}`;
  if (shown.length === 0) return { title: 'Nothing has these labels', detail: joined([filtered]) };

  const machines = shown.filter(({ kind }) => kind === 'Server' || kind === 'Host');
  const unstarted = arrange(shown).pools.reduce(
    (sum, { pool, members }) => sum + Math.max(0, (pool?.replicas?.wanted ?? 0) - members.length),
    0,
  );
  const count = (state: State): number => machines.filter((each) => stateOf(each) === state).length;
  const ready = machines.filter(({ phase }) => phase === 'Ready').length;
  const [building, deleting, paused] = [count('building'), count('deleting'), shown.filter((it) => it.paused).length];
  const detail = joined([
    `${number(ready)} of ${counted(machines.length + unstarted, 'machine')} ready`,
    building && `${number(building)} building`,
    deleting && `${number(deleting)} deleting`,
    paused && `${counted(paused, 'resource')} paused`,
    filtered,
  ]);
  if (problems.length > 0) {
    const state = problems.some(({ isFailure }) => isFailure) ? 'failing' : 'waiting';
    return { title: counted(problems.length, 'problem'), detail, state };
  }
  const isSettled =
    !filtered && paused === 0 && shown.every(({ kind, phase }) => kind === 'Lease' || phase === 'Ready');
  return { title: isSettled && snapshot.worker === 'answers' ? 'All is well' : 'No problems', detail, state: 'ready' };
}

/** Without news, or without a worker to notice a fault, the page may not say that all is well. */
export function qualified(verdict: Verdict, notice: Notice | undefined, hasData: boolean): Verdict {
  if (!notice) return verdict;
  if (!hasData) return { title: 'The state of the fleet is unknown' };
  const title = verdict.state === 'ready' ? 'No problems on record' : verdict.title;
  return { ...verdict, title: notice.isStale ? `Stale: ${title}` : title, state: verdict.state && 'paused' };
}
