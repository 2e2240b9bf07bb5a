import { AttemptFailed } from '../runtime/failures.js';
import { lostAddressCause } from './inspection.js';
import { monitor } from './monitor.js';
import { bindAddress, findOrCreateAddress, hasAddressPart } from './parts/address.js';
import { stampOf, type Attempt, type ServerContext } from './state.js';
import { createFloatingIp } from './steps/attach-floating-ip.js';

/**
 * Gives a running server its floating IP back, or a new one if that was released, and reads the server again.
 * It reserves no quota: a server that waits for the ledger counts as having no work on it, and its pool may dismiss it.
 */
export async function restoreAddress(server: ServerContext): Promise<void> {
  const { data, progress } = server;
  const { attempt } = data;
  if (!attempt) throw new Error('There is no server to give an address');

  progress.setPhase('Degraded', lostAddressCause(attempt));
  await (hasAddressPart(server) && !attempt.created.address ? restoreAddressPart : bindFloatingIp)(server, attempt);
  data.nudge ??= {};
  await monitor(server);
  if (attempt.lostAddress && !data.unhealthy) throw new AttemptFailed(lostAddressCause(attempt));
}

async function restoreAddressPart(server: ServerContext, attempt: Attempt): Promise<void> {
  await findOrCreateAddress(server, attempt);
  await bindAddress(server, attempt);
}

function bindFloatingIp(server: ServerContext, attempt: Attempt): Promise<unknown> {
  const { lostAddress, created } = attempt;
  const id = lostAddress?.id;
  if (id && lostAddress.loss === 'detached') {
    const request = { pin: server.pin, stamp: stampOf(server, attempt), template: server.spec.server, id };
    return server.call('Attach the floating IP again', (activities) =>
      activities.reattachFloatingIp({ ...request, serverId: created.server?.id ?? '' }),
    );
  }
  if (id && created.address?.id === id) created.address = {};
  return createFloatingIp(server, attempt);
}
