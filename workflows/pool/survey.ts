import type { PoolSurvey, SurveyRequest } from '../../activities/index.js';
import { AttemptFailed } from '../lifecycle/failures.js';
import { lookBeforeEnding } from '../lifecycle/first-look.js';
import { foreignOwner } from '../ownership.js';
import { kindsOf } from '../server/state.js';
import { RECOUNT_MS } from './census.js';
import { takeSlot, type PoolRun } from './state.js';

const SUMMARY = 'See what is already there';

function requestOf({ spec, state }: PoolRun): SurveyRequest {
  return { cloud: spec.cloud, pin: state.pin, name: spec.name, kinds: kindsOf(spec.server) };
}

/** A pool acts only after one complete list, of the cloud and of the open workflows. Says whether it found any. */
export async function survey(run: PoolRun): Promise<boolean> {
  const found = await run.call(SUMMARY, (steps) => steps.surveyPool(requestOf(run)));
  const { data, state } = run;
  state.pin = found.pin;
  if (found.foreign.length > 0 && !state.consent.adopt && !state.ending) {
    throw new AttemptFailed(foreignOwner(found.foreign));
  }
  const count = enter(run, found);
  if (count > 0 && !state.ending) run.note(`Found ${count} members from before.`);
  data.surveyed = true;
  return count > 0;
}

export async function surveyToRemove(run: PoolRun): Promise<void> {
  run.state.pin ??= (await lookBeforeEnding(run, SUMMARY, (steps) => steps.surveyPool(requestOf(run))))?.pin;
  if (run.state.pin && !run.data.surveyed) await survey(run);
}

function enter({ data, state }: PoolRun, { open, stamped, foreignSlots }: PoolSurvey): number {
  const before = data.births;
  for (const slot of open) {
    if (!data.members[slot]) takeSlot(data, slot, { state: 'unknown', template: '', owed: 'retry' });
  }
  for (const slot of [...stamped, ...(state.consent.adopt ? foreignSlots : [])]) {
    if (!data.members[slot]) takeSlot(data, slot, { state: 'lost', template: '' });
  }
  if (data.births > before) data.censusAtMs ??= Date.now() + RECOUNT_MS;
  return data.births - before;
}
