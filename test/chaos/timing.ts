import { onLab } from '../support/on-lab.js';

/** The longest that a fault keeps a request from the cloud. */
export const LONGEST_DELAY_MS = 2000;
/** That delay, and ample time for a starved cloud to record a create. */
export const SETTLE_MS = onLab ? 30_000 : 8000;
/** Past the ten seconds after which Temporal gives a worker's tasks to another. */
export const FREEZE_MS = 12_000;
/** Many audits long. */
export const LAG_MS = 15_000;
/** For all that must happen in the end. It only delays a run that fails anyway. */
export const PATIENCE_MS = 300_000;
/** Between the checker's readings. */
export const LOOK_EVERY_MS = onLab ? 3000 : 1000;
