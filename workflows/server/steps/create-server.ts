import { createOnce, createRequestOf } from '../create-once.js';
import { abandonCreated, deleteCreated } from '../delete-or-abandon.js';
import type { Step } from '../step.js';

/** Asks Nova for the server. The step needs no `doneAs`, as `createOnce` returns at once when the server's id is known. */
export const createServer: Step = {
  makesCloudResource: true,

  run: (server, attempt) =>
    createOnce(server, attempt, 'server', (activities, sendByMs) =>
      activities.createServer({ ...createRequestOf(server, attempt), volumeId: attempt.created.volume?.id, sendByMs }),
    ),

  undo: (server, attempt) => deleteCreated(server, attempt, 'server'),
  abandon: (server, attempt) => abandonCreated(server, attempt, 'server'),
};
