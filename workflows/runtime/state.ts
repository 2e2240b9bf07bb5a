import type { Consent } from '../../model/consent.js';
import type { Dimension } from '../../model/quota.js';
import type { Revision } from '../../model/revision.js';
import type { ConsoleLog, Leftover, Phase, Problem, Status, StoryEntry } from '../../model/status.js';
import type { Hold } from '../../protocol/ledger.js';
import type { Asker, Ending } from '../../protocol/messages.js';
import type { Pin } from '../../protocol/pin.js';
import { fromStoredKeys, toStoredKeys, type StoredKeys } from '../../protocol/stored-keys.js';
import { askerOf } from './asker.js';
import { isoTime } from './failures.js';
import { openCarried, STATE_VERSION } from './history.js';

/**
 * All that a server, pool or host remembers. It is carried through continue-as-new, so it is plain JSON and its keys are
 * stored names. Each part belongs to one class of the runtime, and other code goes through that class.
 */
export interface CarriedState<Data> extends IntentState, ProgressState, RetriesState, ReservationState, RevisionsState {
  version: number;
  pin?: Pin;
  /** What only this kind of resource needs. */
  data: Data;
}

export interface IntentState {
  paused: boolean;
  ending?: Ending;
  endingAskedAtMs?: number;
  /** Lasts until the next success, or the next change of spec. */
  consent: Consent;
}

export interface ProgressState {
  phase: Phase;
  /** A failed attempt's problem stays visible through the next attempt. */
  problem?: Problem;
  /** When the work towards Ready began. Absent once the resource is Ready. */
  startedAtMs?: number;
  /** Absent from state of version 1. */
  createdAt?: string;
  story: StoryEntry[];
  console?: ConsoleLog;
  /** The leftovers, and how many more there were than the list has room for. */
  kept: Leftover[];
  keptUnlisted?: number;
}

export interface RetriesState {
  failures: Status['failures'];
  /** Failed attempts that count towards `maxAttempts`. */
  attempts: number;
  /** Set from a failure until the next attempt. `untilMs` is set once the rollback is over, unless only a person ends the backoff. */
  backoff?: { phase: Phase; delayMs: number; untilMs?: number; endless?: true };
}

export interface ReservationState {
  hold?: Hold;
  /** The quotas that the hold is waiting for. */
  limitedBy?: Dimension[];
  /** While the hold of a group waits: how many such machines the project's whole limit has room for. */
  fitsAtMost?: number;
}

export interface RevisionsState {
  /** The present revision, whose spec is the workflow's own. Absent from state of version 1. */
  revision?: Omit<Revision, 'spec'>;
  earlierRevisions?: Revision[];
}

/** A workflow's second argument. */
export interface Start extends Consent, Asker {
  /** From the run before. Its `data` has the stored keys. */
  carried?: CarriedState<object>;
}

export function carryState<Data extends object>(state: CarriedState<Data>, keys: StoredKeys<Data>): Start {
  return { carried: { ...state, data: toStoredKeys(state.data, keys) } };
}

/** `data` is for a workflow that has no run before. */
export function openState<Data extends object>(start: Start, data: Data, keys: StoredKeys<Data>): CarriedState<Data> {
  const { carried, adopt, replace } = start;
  if (carried) return { ...openCarried(carried), data: fromStoredKeys(carried.data, keys) };
  const [at, by] = [isoTime(Date.now()), askerOf(start)];
  return {
    version: STATE_VERSION,
    phase: 'Provisioning',
    paused: false,
    consent: { adopt, replace },
    failures: {},
    attempts: 0,
    startedAtMs: Date.now(),
    createdAt: at,
    revision: { revision: 1, at, by, action: 'apply', changes: [] },
    story: by ? [{ at, text: 'Took its first spec.', by, revision: 1 }] : [],
    kept: [],
    data,
  };
}
