import { AttemptFailed } from '../../runtime/failures.js';
import { recordHealth } from '../health.js';
import { pollUntilBuilt } from '../poll-until-built.js';
import { ownerOf } from '../state.js';
import type { Step } from '../step.js';

/** Polls Nova until the server is ACTIVE. A fault fails the attempt, in the cloud's own words. */
export const pollForFault: Step = {
  doneAs: 'boot',

  async run(server, attempt) {
    const { id, createdAtMs, cloudTimeMs } = attempt.created.server ?? {};
    if (id === undefined || createdAtMs === undefined) throw new Error('The poll came before the create');

    await pollUntilBuilt(server, createdAtMs, `Server ${id} is still building, with no fault,`, async (untilMs) => {
      const { building, status, addresses, trouble, overQuota } = await server.call(
        'Poll for ACTIVE or a fault',
        (activities) =>
          activities.pollForFault({ pin: server.pin, id, owner: ownerOf(server), cloudTimeMs, untilMs: untilMs() }),
        'cancellable',
      );
      if (building) return false;
      attempt.addresses = addresses;
      // A server that was picked up may hold somebody's work, so a fault only makes it unhealthy.
      if (attempt.protected) recordHealth(server, trouble);
      else if (trouble) {
        const message = `Server ${id} (${attempt.choice?.label}) failed to build: it is ${status}.`;
        throw new AttemptFailed({ reason: overQuota ? 'QuotaExceeded' : 'BuildFailed', message, fault: trouble.fault });
      } else server.progress.addEvent(`Server ${id} is ACTIVE.`);
      return true;
    });
  },
};
