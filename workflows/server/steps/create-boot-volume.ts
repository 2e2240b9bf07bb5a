import { createOnce, createRequestOf } from '../create-once.js';
import { abandonCreated, deleteCreated } from '../delete-or-abandon.js';
import { pollUntilBuilt } from '../poll-until-built.js';
import type { Step } from '../step.js';

/** Creates the volume that the server boots from, and waits until Cinder has filled it from the image. */
export const createBootVolume: Step = {
  doneAs: 'volume',
  appliesTo: ({ bootVolume }) => Boolean(bootVolume),
  makesCloudResource: true,

  async run(server, attempt) {
    const { id, createdAtMs } = await createOnce(server, attempt, 'volume', (activities, sendByMs) =>
      activities.createBootVolume({ ...createRequestOf(server, attempt), sendByMs }),
    );
    await pollUntilBuilt(server, createdAtMs, 'The boot volume is still being made', (untilMs) =>
      server.call(
        'Wait for the boot volume',
        (activities) => activities.awaitBootVolume(server.pin, id, untilMs()),
        'cancellable',
      ),
    );
  },

  undo: (server, attempt) => deleteCreated(server, attempt, 'volume'),
  abandon: (server, attempt) => abandonCreated(server, attempt, 'volume'),
};
