import type { Spec } from '../../model/spec.js';
import { steps, type Steps } from '../steps.js';
import { causeOf } from './failures.js';
import type { Lifecycle } from './lifecycle.js';

/**
 * The first look at the cloud, for a resource that is asked to end before it had one. It has made nothing, and must not
 * need a cloud that it cannot reach in order to end: then this gives undefined. But what a terminated run made is still
 * there, and a cloud that cannot be read does not say otherwise, so a delete that follows one keeps trying.
 */
export async function lookBeforeEnding<S extends Spec, Data, Found>(
  run: Lifecycle<S, Data>,
  summary: string,
  look: (steps: Steps) => Promise<Found>,
): Promise<Found | undefined> {
  const found = await look(steps(summary)).catch((error: unknown) => void causeOf(error));
  if (found !== undefined || run.state.ending !== 'delete') return found;
  const former = await run.call('Look for a terminated run', (steps) =>
    steps.findTerminatedRunPin(run.ref, run.spec.cloud),
  );
  return former && run.call(summary, look);
}
