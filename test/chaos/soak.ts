import { onLab } from '../support/cloud.js';
import { closeFixtures } from '../support/muster-hooks.js';
import { startMuster } from '../support/muster.js';
import { converge, deleteToNothing } from './aftermath.js';
import { castOf } from './cast.js';
import type { Plant } from './plants.js';
import { summary, tellStory } from './report.js';
import { Stage } from './stage.js';
import { storm } from './storm.js';
import { Story, Violation } from './story.js';
import { settleStrangers } from './strangers.js';

export interface SoakOptions {
  seed: number;
  faults: number;
  hosts: boolean;
  /** Keys of the cast. Default: all. */
  only?: string[];
  /** Its scene takes the place of the random storm. */
  plant?: Plant;
}

/** Gives the violation, if there was one. */
export async function soak({ seed, faults, hosts, only, plant }: SoakOptions) {
  const story = new Story();
  try {
    const t = await startMuster({
      workers: plant ? 1 : 2,
      ownTemporal: true,
      bootMs: 1000,
      quota: { volumes: 50 },
      workerOptions: { auditInterval: onLab ? '3s' : '1s' },
    });
    const cast = castOf(t.cloud);
    const unknown = only?.find((role) => !Object.hasOwn(cast, role));
    if (unknown !== undefined) throw new Error(`--only takes ${Object.keys(cast).join(', ')}, and not "${unknown}".`);
    const stage = new Stage(t, story, await settleStrangers(t.cloud, cast));
    story.announce(`Seed ${seed}, on the ${onLab ? 'lab' : 'simulator'}`);

    const play = async () => {
      const chosen = Object.entries(cast).flatMap(([key, role]) => ((only?.includes(key) ?? true) ? role : []));
      const roles = plant ? [] : chosen.filter(({ spec }) => hosts || spec.kind !== 'Host');
      for (const role of roles) stage.add(role);
      await (plant ? plant.scene(stage) : storm(stage, seed, faults));
      await converge(stage);
      await deleteToNothing(stage);
    };
    try {
      await Promise.race([story.failed, play()]);
      story.announce('No violation');
      return undefined;
    } catch (failure) {
      story.fail(failure);
      story.announce(failure instanceof Violation ? `Violation (${failure.rule}): ${failure.message}` : `${failure}`);
      console.log(`\n${await tellStory(stage, failure)}\n`);
      if (failure instanceof Violation) return failure;
      throw failure;
    } finally {
      console.log(summary(stage));
    }
  } finally {
    story.fail(new Error('The run is over'));
    await closeFixtures();
  }
}
