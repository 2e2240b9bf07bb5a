import { addAmounts, entriesOf } from '../../../model/quota.js';
import { refOf } from '../../../model/ref.js';
import type { Choice, ResolvedTemplate } from '../../../protocol/resolved-template.js';
import { acquireHold, releaseHold } from '../../ledger/holds.js';
import { choicesIn, pickChoice } from '../choices.js';
import { longestLostCreateMs } from '../create-once.js';
import { partsOf, surveyParts, usesParts } from '../parts/survey.js';
import { resolveNames } from '../resolve-names.js';
import type { ServerContext } from '../state.js';
import type { Step } from '../step.js';

/** Picks a flavor and a zone, and reserves the cores and other quota that they need. It waits until there is room. */
export const reserveQuota: Step = {
  doneAs: 'reserve',

  async run(server, attempt) {
    const { member, avoided } = server.data;
    attempt.resolved ??= member?.plan ?? (await resolveNames(server));
    if (!attempt.choice && usesParts(server.spec.server, server.data))
      attempt.resolved = await fitToParts(server, attempt.resolved);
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

/** The parts that the name has already take no more quota, and its volumes may keep the server in their zone. */
async function fitToParts(server: ServerContext, resolved: ResolvedTemplate): Promise<ResolvedTemplate> {
  const { counted, zones } = await surveyParts(server, { template: server.spec.server, forBuild: true });
  partsOf(server).homeZone = zones?.length === 1 ? zones[0] : undefined;
  const [first, ...others] = choicesIn(resolved, zones);
  const uncounted = (choice: Choice): Choice => ({
    ...choice,
    amounts: Object.fromEntries(entriesOf(addAmounts(choice.amounts, counted, -1))),
  });
  return { ...resolved, choices: [uncounted(first), ...others.map(uncounted)] };
}
