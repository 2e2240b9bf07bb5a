import type { Consent } from '../../model/consent.js';
import type { Dimension } from '../../model/quota.js';
import type { Leftover, Phase, Problem, Status, StoryEntry } from '../../model/status.js';
import type { Hold } from '../../protocol/ledger.js';
import type { Ending } from '../../protocol/messages.js';
import type { Pin } from '../../protocol/pin.js';
import { openCarried, STATE_VERSION } from '../history.js';

/** All that a server, pool or host remembers. It is carried through continue-as-new, so it is plain JSON. */
export interface State<Data> {
  version: number;
  phase: Phase;
  paused: boolean;
  ending?: Ending;
  endingAskedAtMs?: number;
  /** Lasts until the next success, or the next change of spec. */
  consent: Consent;
  pin?: Pin;
  hold?: Hold;
  /** What the hold is waiting for. */
  limitedBy?: Dimension[];
  failures: Status['failures'];
  /** Failed attempts that count towards `maxAttempts`. */
  attempts: number;
  /** Stays visible through the next attempt. */
  problem?: Problem;
  /** Set from a failure until the next attempt. Its timer starts once the undo is over. */
  backoff?: { phase: Phase; delayMs: number; untilMs?: number };
  /** When it set out for Ready. */
  startedAtMs?: number;
  story: StoryEntry[];
  kept: Leftover[];
  keptUnlisted?: number;
  /** What only its kind needs. */
  data: Data;
}

/** A workflow's second argument. */
export interface Start<Data> extends Consent {
  carried?: State<Data>;
}

export function openState<Data>({ carried, adopt, replace }: Start<Data>, data: Data): State<Data> {
  if (carried) return openCarried(carried);
  return {
    version: STATE_VERSION,
    phase: 'Provisioning',
    paused: false,
    consent: { adopt, replace },
    failures: {},
    attempts: 0,
    startedAtMs: Date.now(),
    story: [],
    kept: [],
    data,
  };
}
