import type { Cause } from '../../../model/reasons.js';
import { assign } from '../../runtime/assign.js';
import { AttemptFailed } from '../../runtime/failures.js';
import { patchedInFormat2 } from '../../runtime/patches.js';
import { recordHealth } from '../health.js';
import { comparesWithCloud } from '../inspection.js';
import { pollUntilBuilt } from '../poll-until-built.js';
import { ownerOf } from '../state.js';
import type { Step } from '../step.js';

/** Polls Nova until the server is ACTIVE. A fault fails the attempt, in the cloud's own words. */
export const pollForFault: Step = {
  doneAs: 'boot',

  async run(server, attempt) {
    const { id, createdAtMs, cloudTimeMs } = attempt.created.server ?? {};
    if (id === undefined || createdAtMs === undefined) throw new Error('The poll came before the create');

    const { networkIds = [], serverGroupId, imageId } = attempt.resolved ?? {};
    const parts = {
      networkIds,
      serverGroupId,
      volumeId: attempt.created.volume?.id,
      hasParts: server.data.parts && true,
    };
    const needsAddress = server.spec.server.readiness && !attempt.protected;
    const wait = { pin: server.pin, id, owner: ownerOf(server), cloudTimeMs, parts, needsAddress };

    await pollUntilBuilt(server, createdAtMs, `Server ${id} is still building, with no fault,`, async (untilMs) => {
      const { building, status, addresses, trouble, overQuota, advice, digest, zone, flavor } = await server.call(
        'Poll for ACTIVE or a fault',
        (activities) => activities.pollForFault({ ...wait, untilMs: untilMs() }),
        'cancellable',
      );
      if (building) return false;
      assign(attempt, { addresses, zone, flavor });
      // A server that was picked up may hold somebody's work, so a fault only makes it unhealthy.
      if (attempt.protected) recordHealth(server, trouble);
      else if (trouble) {
        const message = `Server ${id} (${attempt.choice?.label}) failed to build: it is ${status}.`;
        const cause: Cause = { reason: overQuota ? 'QuotaExceeded' : 'BuildFailed', message, fault: trouble.fault };
        throw new AttemptFailed(advice && patchedInFormat2('heed-advice') ? { ...cause, ...advice } : cause);
      } else {
        server.progress.addEvent(`Server ${id} is ACTIVE.`);
        // A server that was picked up may have drifted, so it gets no digest here, and the audit has it inspected.
        if (digest && comparesWithCloud()) assign(attempt, { digest, imageId });
      }
      return true;
    });
  },
};
