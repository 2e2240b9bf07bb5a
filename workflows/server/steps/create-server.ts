import { parseDuration } from '../../../model/duration.js';
import type { Leftover } from '../../../model/status.js';
import { createOnce, createRequestOf, longestLostCreateMs } from '../create-once.js';
import { abandonCreated, deleteCreated } from '../delete-or-abandon.js';
import { ownerOf, type Attempt, type ServerContext } from '../state.js';
import type { Step } from '../step.js';
import { READINESS_TIMEOUT } from './await-readiness.js';

/** Asks Nova for the server. The step needs no `doneAs`, as `createOnce` returns at once when the server's id is known. */
export const createServer: Step = {
  makesCloudResource: true,

  run: (server, attempt) =>
    createOnce(server, attempt, 'server', (activities, sendByMs) =>
      activities.createServer({
        ...createRequestOf(server, attempt),
        volumeId: attempt.created.volume?.id,
        parts: server.data.parts?.matched,
        attemptEndsInMs: longestWayToReadyMs(server),
        sendByMs,
      }),
    ),

  undo: (server, attempt) =>
    attempt.imported ? deleteImported(server, attempt) : deleteCreated(server, attempt, 'server'),
  abandon: (server, attempt) => abandonCreated(server, attempt, 'server'),
};

/** Muster made none of its volumes, so none may go with it. */
async function deleteImported(server: ServerContext, attempt: Attempt): Promise<void> {
  const target = { pin: server.pin, id: attempt.created.server?.id ?? '', owner: ownerOf(server) };
  const spared = target.id
    ? await server.call('Keep its volumes', (activities) => activities.spareVolumes(target))
    : [];
  // A replacement goes on using the volumes that the spec names.
  const isLeft = ({ id }: Leftover): boolean =>
    !!server.intent.ending || !server.data.parts?.matched?.some((it) => it.id === id);
  for (const leftover of spared.filter(isLeft)) server.progress.addLeftoverOnce(leftover);
  await deleteCreated(server, attempt, 'server');
}

function longestWayToReadyMs({ policy, spec: { server } }: ServerContext): number {
  const readinessMs = server.readiness ? parseDuration(server.readiness.timeout ?? READINESS_TIMEOUT) : 0;
  return longestLostCreateMs(policy) + policy.buildTimeoutMs + readinessMs + policy.registerTimeoutMs;
}
