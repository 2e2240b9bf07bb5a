import { refOf } from '../../../model/ref.js';
import { acquireHold, releaseHold } from '../../ledger/holds.js';
import { pickChoice } from '../choices.js';
import { longestLostCreateMs } from '../create-once.js';
import { resolveNames } from '../resolve-names.js';
import type { Step } from '../step.js';

/** Picks a flavor and a zone, and reserves the cores and other quota that they need. It waits until there is room. */
export const reserveQuota: Step = {
  doneAs: 'reserve',

  async run(server, attempt) {
    const { member, avoided } = server.data;
    attempt.resolved ??= member?.plan ?? (await resolveNames(server));
    attempt.choice ??= pickChoice(attempt.resolved, avoided, Date.now());
    await acquireHold(server, {
      id: attempt.id,
      owner: member ? refOf({ kind: 'Pool', name: member.pool }) : server.ref,
      amounts: attempt.choice.amounts,
      graceMs: longestLostCreateMs(server.policy),
      ...member?.purpose,
    });
  },

  async undo(server, attempt) {
    // Also after the hand-over, when no hold is left: the release tells the ledger that a deleted server has made room.
    if (attempt.choice || attempt.protected) await releaseHold(server, attempt.id);
  },

  async abandon(server, attempt) {
    if (server.reservation.hold) await releaseHold(server, attempt.id);
  },
};
