import type { Activities } from '../../activities/index.js';
import type { Cause } from '../../model/reasons.js';
import type { Spec } from '../../model/spec.js';
import { activities } from './activities.js';
import { causeOf } from './failures.js';
import { patchedInFormat2 } from './patches.js';
import type { ResourceContext } from './resource.js';

/**
 * Discovery for a resource that is asked to end before it has ever reached its cloud.
 *
 * Such a resource has made nothing, so a cloud that is misnamed or down must not keep it from ending: after one failed
 * try this gives undefined. The exception is a delete that follows a terminated run. What that run made is still in the
 * cloud, so the delete keeps trying.
 */
export async function discoverBeforeEnding<S extends Spec, Data extends object, Found>(
  resource: ResourceContext<S, Data>,
  summary: string,
  discover: (activities: Activities) => Promise<Found>,
): Promise<Found | undefined> {
  let failure: Cause | undefined;
  const tryOnce = (): Promise<Found | undefined> =>
    discover(activities(summary)).catch((error: unknown) => void (failure = causeOf(error)));
  const found = await tryOnce();
  if (found !== undefined || resource.intent.ending !== 'delete') return found;
  const terminatedRunPin = await resource.call('Look for a terminated run', (activities) =>
    activities.findTerminatedRunPin(resource.ref, resource.spec.cloud),
  );
  if (terminatedRunPin) return resource.call(summary, discover);
  // Temporal's lists kept the first try from reaching the cloud, and they have just answered.
  return failure?.reason === 'VisibilityUnavailable' && patchedInFormat2('discover-after-lag') ? tryOnce() : undefined;
}
