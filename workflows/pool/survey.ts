import type { DiscoveryRequest } from '../../activities/index.js';
import { resourceKindsOf } from '../../model/template.js';
import { AttemptFailed } from '../lifecycle/failures.js';
import { lookBeforeEnding } from '../lifecycle/first-look.js';
import { foreignOwner } from '../ownership.js';
import { doubtsItsSpec, enterSlots } from './newer-members.js';
import type { PoolRun } from './state.js';

const SUMMARY = 'See what is already there';

function requestOf({ spec, state, data }: PoolRun): DiscoveryRequest {
  const deleteAskedAtMs = data.surveyed ? state.endingAskedAtMs : undefined;
  return { cloud: spec.cloud, pin: state.pin, name: spec.name, kinds: resourceKindsOf(spec.server), deleteAskedAtMs };
}

/** A pool acts only after one complete list, of the cloud and of the open workflows. Says whether it found any. */
export async function survey(run: PoolRun): Promise<boolean> {
  const found = await run.call(SUMMARY, (steps) => steps.discoverPool(requestOf(run)));
  const { data, state } = run;
  state.pin = found.pin;
  if (found.foreign.length > 0 && !state.consent.adopt && !state.ending) {
    throw new AttemptFailed(foreignOwner(found.foreign));
  }
  const stamped = [...found.stamped, ...(state.consent.adopt ? found.foreignSlots : [])];
  const count = enterSlots(run, { open: found.open, stamped }).length;
  const members = Object.values(data.members);
  if (found.reset && !data.surveyed && members.length > 0 && doubtsItsSpec()) {
    for (const member of members) member.unexpected = true;
  }
  if (count === 0) for (const leftover of found.newer ?? []) run.keep(leftover);
  if (count > 0 && !state.ending) run.note(`Found ${count} members from before.`);
  data.surveyed = true;
  return count > 0;
}

export async function surveyToRemove(run: PoolRun): Promise<void> {
  run.state.pin ??= (await lookBeforeEnding(run, SUMMARY, (steps) => steps.discoverPool(requestOf(run))))?.pin;
  if (run.state.pin && !run.data.surveyed) await survey(run);
}
