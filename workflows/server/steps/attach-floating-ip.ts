import { addressLifeOf } from '../../../model/parts.js';
import { releaseHold } from '../../ledger/holds.js';
import { AttemptFailed } from '../../runtime/failures.js';
import { patchedInFormat2 } from '../../runtime/patches.js';
import { createOnce } from '../create-once.js';
import { abandonCreated, deleteCreated } from '../delete-or-abandon.js';
import { showFloatingIp } from '../parts/address.js';
import { stampOf, type Attempt, type ServerContext } from '../state.js';
import type { Step } from '../step.js';

/** Creates a floating IP on the server's port, and adds it to the server's addresses. A refusal costs no server. */
export const attachFloatingIp: Step = {
  doneAs: 'address',
  appliesTo: (template) => addressLifeOf(template) === 'attempt',
  makesCloudResource: true,

  async run(server, attempt) {
    for (;;) {
      try {
        const { id } = await createFloatingIp(server, attempt);
        const address = await server.call('Read the floating address', (activities) =>
          activities.readFloatingIp(server.pin, id),
        );
        return showFloatingIp(attempt, address);
      } catch (error) {
        const cause = error instanceof AttemptFailed ? error.cause : undefined;
        if (!cause?.sparesServer || !patchedInFormat2('retry-only-the-address')) throw error;
        if (!server.retries.spendAttempt()) throw error;
        // A record with an id is of a floating IP that somebody has taken away.
        if (attempt.created.address?.id) attempt.created.address = {};
        // The cloud counts the server by now, and the wait may be long.
        if (server.reservation.hold) await releaseHold(server, attempt.id);
        await server.waitToRetry({ ...cause, repeat: 'call' });
      }
    }
  },

  undo: (server, attempt) => deleteCreated(server, attempt, 'address'),
  abandon: (server, attempt) => abandonCreated(server, attempt, 'address'),
};

export function createFloatingIp(server: ServerContext, attempt: Attempt): Promise<{ id: string }> {
  const serverId = attempt.created.server?.id ?? '';
  const request = { pin: server.pin, stamp: stampOf(server, attempt), template: server.spec.server, serverId };
  return createOnce(server, attempt, 'address', (activities, sendByMs) =>
    activities.createFloatingIp({ ...request, sendByMs }),
  );
}
