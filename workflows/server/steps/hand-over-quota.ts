import { releaseHold } from '../../ledger/holds.js';
import type { Step } from '../step.js';

/**
 * Releases the reservation, now that the cloud's own usage counts all that the attempt has made.
 * This cannot come right after the create, as Nova counts a server only once it is scheduled.
 */
export const handOverQuota: Step = {
  doneAs: 'handover',
  run: (server, attempt) => releaseHold(server, attempt.id),
};
