import { createOnce } from '../create-once.js';
import { abandonCreated, deleteCreated } from '../delete-or-abandon.js';
import { stampOf } from '../state.js';
import type { Step } from '../step.js';

/** Creates a floating IP on the server's port, and adds it to the server's addresses. */
export const attachFloatingIp: Step = {
  doneAs: 'address',
  appliesTo: ({ floatingIp }) => Boolean(floatingIp),
  makesCloudResource: true,

  async run(server, attempt) {
    const serverId = attempt.created.server?.id ?? '';
    const request = { pin: server.pin, stamp: stampOf(server, attempt), template: server.spec.server, serverId };
    const { id } = await createOnce(server, attempt, 'address', (activities, sendByMs) =>
      activities.createFloatingIp({ ...request, sendByMs }),
    );
    // Nova shows a floating IP only once Neutron has told it, which may take a while. So this asks Neutron.
    const address = await server.call('Read the floating address', (activities) =>
      activities.readFloatingIp(server.pin, id),
    );
    const fixed = (attempt.addresses ?? []).filter((other) => other.address !== address);
    attempt.addresses = [...fixed, { network: fixed[0]?.network ?? '', address, version: 4, type: 'floating' }];
  },

  undo: (server, attempt) => deleteCreated(server, attempt, 'address'),
  abandon: (server, attempt) => abandonCreated(server, attempt, 'address'),
};
