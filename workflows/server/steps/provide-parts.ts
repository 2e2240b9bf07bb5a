import { createPart, resolveLostPart } from '../parts/create.js';
import { removeUnusedParts } from '../parts/remove.js';
import { surveyParts, usesParts } from '../parts/survey.js';
import { ownerOf } from '../state.js';
import type { Step } from '../step.js';

/** Finds the name's volumes, ports and address, makes those that it lacks, and waits until the last server has let go of them. */
export const provideParts: Step = {
  doneAs: 'parts',
  appliesTo: usesParts,
  hasUndo: (_attempt, { parts }) => parts?.lostCreate !== undefined,

  async run(server, attempt) {
    // A server that was picked up has its parts.
    if (attempt.protected) return;
    const { server: template } = server.spec;
    for (;;) {
      await resolveLostPart(server);
      const { matched, missing, unused } = await surveyParts(server, {
        template,
        forBuild: true,
        zone: attempt.choice?.zone,
      });
      await removeUnusedParts(
        server,
        unused.filter(({ isWaste }) => isWaste),
      );
      if (missing.length === 0) {
        const request = { pin: server.pin, owner: ownerOf(server), template, parts: matched };
        return server.call(
          'Wait for its volumes and ports',
          (activities) => activities.prepareParts(request),
          'cancellable',
        );
      }
      for (const entry of missing) if (!(await createPart(server, attempt, entry))) break;
    }
  },

  // The parts stay. But the next attempt must not make a second beside one that is still on its way.
  undo: resolveLostPart,
};
