import { dataVolumesOf, onDeleteOf } from '../../../model/parts.js';
import { canonicalJson, templateFingerprint } from '../../../protocol/fingerprint.js';
import { bindAddress, findOrCreateAddress, hasAddressPart, unbindAddresses } from '../parts/address.js';
import { partsOf, surveyParts, usesParts } from '../parts/survey.js';
import { ownerOf, type Attempt, type ServerContext } from '../state.js';
import type { Step } from '../step.js';

/** Marks the volumes as holding data, and binds the floating IP. It has no `doneAs`, as `onDelete` changes in place. */
export const claimParts: Step = {
  appliesTo: usesParts,

  async run(server, attempt) {
    const { server: template } = server.spec;
    const isCurrent = attempt.template === templateFingerprint(template);
    const wanted = canonicalJson([isCurrent, onDeleteOf(template)]);
    if (attempt.partsClaimedFor === wanted) return;
    // The template says nothing of a server that was built from another.
    if (!isCurrent) await surveyParts(server, {});
    else if (attempt.protected) await findOrCreateAddress(server, attempt);
    await markVolumes(server, attempt, { isNew: !attempt.protected });
    if (isCurrent) {
      if (dataVolumesOf(template).length > 0) partsOf(server).homeZone = attempt.zone;
      if (hasAddressPart(server) && !attempt.lostAddress) await bindAddress(server, attempt);
    }
    attempt.partsClaimedFor = wanted;
  },

  hasUndo: ({ created }, { parts }) => parts !== undefined && created.server?.id !== undefined,

  async undo(server, attempt) {
    // A server can have run without finishing this step, and its volumes may hold data all the same.
    const hasRun = attempt.protected ?? attempt.finishedSteps.includes('boot');
    if (hasRun && !attempt.partsClaimedFor) await markVolumes(server, attempt, { isNew: false });
    await unbindAddresses(server, attempt);
  },
};

function markVolumes(server: ServerContext, attempt: Attempt, { isNew }: { isNew: boolean }): Promise<void> {
  const { matched = [], known } = partsOf(server);
  const request = { pin: server.pin, owner: ownerOf(server), template: server.spec.server, known, isNew };
  // The places in the record are those of the template that the server was built from.
  const parts = attempt.template === templateFingerprint(server.spec.server) ? matched : [];
  return server.call('Check and mark its volumes and ports', (activities) =>
    activities.claimParts({ ...request, parts, serverId: attempt.created.server?.id ?? '' }),
  );
}
