import { dataVolumesOf, onDeleteOf } from '../../../model/parts.js';
import { canonicalJson, templateFingerprint } from '../../../protocol/fingerprint.js';
import { bindAddress, findOrCreateAddress, hasAddressPart } from '../parts/address.js';
import { tidyParts } from '../parts/remove.js';
import { partsOf, surveyParts, usesParts } from '../parts/survey.js';
import { ownerOf } from '../state.js';
import type { Step } from '../step.js';

/**
 * Marks the volumes as holding data, removes the parts that the spec no longer has, and binds the floating IP.
 * It has no `doneAs`, as `onDelete` changes in place.
 */
export const claimParts: Step = {
  appliesTo: usesParts,

  async run(server, attempt) {
    const { server: template } = server.spec;
    const isCurrent = attempt.template === templateFingerprint(template);
    const wanted = canonicalJson([isCurrent, onDeleteOf(template)]);
    if (attempt.partsClaimedFor === wanted) return;
    const parts = partsOf(server);
    if (!isCurrent) {
      // The template says nothing of a server that was built from another.
      await surveyParts(server, {});
      return void (attempt.partsClaimedFor = wanted);
    }
    if (attempt.protected) await findOrCreateAddress(server, attempt);

    const serverId = attempt.created.server?.id ?? '';
    const request = { pin: server.pin, owner: ownerOf(server), template, parts: parts.matched ?? [], serverId };
    await server.call('Check and mark its volumes and ports', (activities) =>
      activities.claimParts({ ...request, isNew: !attempt.protected }),
    );
    if (dataVolumesOf(template).length > 0) parts.homeZone = attempt.zone;
    await tidyParts(server, parts.unused ?? []);
    if (hasAddressPart(server) && !attempt.lostAddress) await bindAddress(server, attempt);
    attempt.partsClaimedFor = wanted;
  },
};
