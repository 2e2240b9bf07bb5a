// The last specs that a resource has had, for `muster history` and `muster rollback`.
import { diffSpecs, type SpecChange } from '../../model/diff.js';
import type { Revision } from '../../model/revision.js';
import type { Spec } from '../../model/spec.js';
import { isoTime } from './failures.js';
import type { RevisionsState } from './state.js';

const MOST_REVISIONS = 10;
/** Revisions are carried beside a pool's members and leftovers. The one before the present is kept whatever its size. */
const MOST_CHARACTERS = 64_000;
const MOST_CHANGES = 20;
const LONGEST_VALUE = 120;

type Origin = Pick<Revision, 'by' | 'action' | 'restores'>;

export class Revisions {
  readonly #state: RevisionsState;

  constructor(state: RevisionsState) {
    this.#state = state;
  }

  get number(): number {
    return this.#state.revision?.revision ?? 1;
  }

  /** Oldest first. */
  list(spec: Spec): Revision[] {
    const { earlierRevisions = [], revision = { revision: 1, action: 'apply', changes: [] } } = this.#state;
    return [...earlierRevisions, { ...revision, spec }];
  }

  /** A run of scales takes one place, so that a program which scales all day does not push the applies out. */
  record(previous: Spec, spec: Spec, origin: Origin): void {
    const revision = this.number + 1;
    const earlier = this.list(previous);
    if (origin.action === 'scale' && earlier.at(-1)?.action === 'scale') earlier.pop();
    const changes = diffSpecs(earlier.at(-1)?.spec ?? previous, spec).slice(0, MOST_CHANGES);
    const isTooMuch = (): boolean =>
      earlier.length >= MOST_REVISIONS || JSON.stringify(earlier).length > MOST_CHARACTERS;
    while (earlier.length > 1 && isTooMuch()) earlier.shift();
    this.#state.earlierRevisions = earlier;
    this.#state.revision = { revision, at: isoTime(Date.now()), ...origin, changes: changes.map(cutShort) };
  }
}

function cutShort({ key, from, to }: SpecChange): SpecChange {
  const shorten = (value: unknown): unknown => {
    const text = typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
    return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : value;
  };
  return { key, from: shorten(from), to: shorten(to) };
}
