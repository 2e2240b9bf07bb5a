import { parseDuration } from '../../../model/duration.js';
import { createOnce, createRequestOf, longestLostCreateMs } from '../create-once.js';
import { abandonCreated, deleteCreated } from '../delete-or-abandon.js';
import type { ServerContext } from '../state.js';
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
        attemptEndsInMs: longestWayToReadyMs(server),
        sendByMs,
      }),
    ),

  undo: (server, attempt) => deleteCreated(server, attempt, 'server'),
  abandon: (server, attempt) => abandonCreated(server, attempt, 'server'),
};

function longestWayToReadyMs({ policy, spec: { server } }: ServerContext): number {
  const readinessMs = server.readiness ? parseDuration(server.readiness.timeout ?? READINESS_TIMEOUT) : 0;
  return longestLostCreateMs(policy) + policy.buildTimeoutMs + readinessMs + policy.registerTimeoutMs;
}
