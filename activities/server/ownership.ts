// Finding, deleting, adopting and abandoning cloud resources of any kind. Each write follows a fresh read of the stamp.
import type { Leftover } from '../../model/status.js';
import type { ResourceKind } from '../../model/template.js';
import type { Cloud } from '../../openstack/index.js';
import type { Pin } from '../../protocol/pin.js';
import { isSameOwner, type Owner, type Stamp, type StampedResource } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { CallLimiter } from '../support/call-limiter.js';
import { activityNow } from '../support/clock.js';
import { Failure, faultDetails, isServiceError } from '../support/failures.js';
import { memoize } from '../support/memoize.js';
import { pollUntil } from '../support/poll-until.js';
import { describeState, type Deletion, type ResourceState } from './cloud-resource.js';
import { listStamped, RESOURCE_DRIVERS } from './kinds.js';

/** A pool's thousands of members are deleted at once, but their requests need not all be sent at once. */
const deleteLimiterOf = memoize(({ name }: Cloud) => new CallLimiter(50, 30_000, `deletes in cloud ${name}`));
/** Even a delete that is known to be stuck gets this long to take effect each time it is sent again. */
const SHORTEST_WAIT_MS = 2000;

/** A cloud resource, and the owner that its stamp is expected to name. */
export interface OwnedResource {
  pin: Pin;
  kind: ResourceKind;
  id: string;
  owner: Owner;
}

export async function findOwned(
  context: ActivityContext,
  pin: Pin,
  kinds: readonly ResourceKind[],
  owner: Owner,
): Promise<StampedResource[]> {
  return (await listStamped(await context.open(pin), kinds)).filter(({ stamp }) => isSameOwner(stamp, owner));
}

/** Deletes the resource and waits. `deleting` means: call again. From `stuckAtMs` on, fails as DeleteStuck. */
export async function deleteOwned(
  context: ActivityContext,
  target: OwnedResource & { stuckAtMs: number },
): Promise<'gone' | 'deleting' | 'foreign'> {
  const { pin, kind, id, stuckAtMs } = target;
  const outcome = await deleteAndWait(await context.open(pin), target, stuckAtMs);
  if (typeof outcome === 'string') return outcome;
  if (activityNow() < stuckAtMs) return 'deleting';
  const message = `The ${kind} ${id} is still there (${describeState(outcome)}) after policy.deleteTimeout.`;
  throw new Failure('DeleteStuck', message, { fault: outcome.fault });
}

/** Reads the stamp and, if the stamp is the owner's, sends the delete. Otherwise returns why nothing was sent. */
export function beginDelete(
  cloud: Cloud,
  { kind, id, owner }: Omit<OwnedResource, 'pin'>,
): Promise<Deletion | 'gone' | 'foreign'> {
  return deleteLimiterOf(cloud).run(async () => {
    const state = await RESOURCE_DRIVERS[kind].read(cloud, id);
    if (!state) return 'gone';
    if (!isSameOwner(state.stamped?.stamp, owner)) return 'foreign';
    try {
      return await RESOURCE_DRIVERS[kind].delete(cloud, id, state);
    } catch (error) {
      if (!isServiceError(error, 409) || !state.locked) throw error;
      const remedy = `Unlock it with: openstack server unlock ${id}. Or leave it behind with muster delete --keep.`;
      const details = { ...faultDetails(error), remedy, needsPerson: true };
      throw new Failure('DeleteStuck', `Server ${id} is locked.`, details);
    }
  });
}

/** Returns the resource's state if the resource is still there at `untilMs`. */
export async function deleteAndWait(
  cloud: Cloud,
  target: Omit<OwnedResource, 'pin'>,
  untilMs: number,
): Promise<ResourceState | 'gone' | 'foreign'> {
  const deletion = await beginDelete(cloud, target);
  if (typeof deletion === 'string') return deletion;
  const isGone = async (): Promise<true | undefined> => (await deletion.isGone()) || undefined;
  if (await pollUntil(Math.max(untilMs, activityNow() + SHORTEST_WAIT_MS), isGone, deletion.pauseMs)) return 'gone';
  return (await RESOURCE_DRIVERS[target.kind].read(cloud, target.id)) ?? 'gone';
}

/** Takes the resource over from `owner`, by giving it the stamp `to`. */
export async function adoptResource(
  context: ActivityContext,
  { pin, kind, id, owner, to }: OwnedResource & { to: Stamp },
): Promise<void> {
  const cloud = await context.open(pin);
  const state = await RESOURCE_DRIVERS[kind].read(cloud, id);
  // If the resource has gone or changed owner, the workflow's next discovery shows that.
  if (!isSameOwner(state?.stamped?.stamp, owner)) return;
  await RESOURCE_DRIVERS[kind].stamp(cloud, id, to).catch((error: unknown) => {
    if (!isServiceError(error, 409)) throw error;
    const message = `The ${kind} ${id} cannot be stamped while it is ${state?.locked ? 'locked' : state?.status}.`;
    const details = { ...faultDetails(error), remedy: 'Let it finish building, or repair, unlock or delete it.' };
    throw new Failure('ForeignOwner', message, {
      ...details,
      repeat: 'call',
      needsPerson: state?.status !== 'BUILD',
    });
  });
}

/** For `delete --keep`. `refusal` is the cloud's reason why the stamp has to stay. */
export async function removeStamp(
  context: ActivityContext,
  { pin, kind, id, owner }: OwnedResource,
): Promise<{ leftover?: Leftover; refusal?: string }> {
  const cloud = await context.open(pin);
  const state = await RESOURCE_DRIVERS[kind].read(cloud, id);
  if (!state) return {};
  const leftover = { kind, id, name: state.stamped?.name ?? owner.server };
  // A resource without a valid stamp may have half of one, which an earlier try began to remove.
  if (state.stamped && !isSameOwner(state.stamped.stamp, owner)) return { leftover };
  try {
    await RESOURCE_DRIVERS[kind].stamp(cloud, id, undefined);
    return { leftover };
  } catch (error) {
    if (!isServiceError(error, 400, 403, 409) || state.status === 'BUILD') throw error;
    return { leftover, refusal: error.detail || `HTTP ${error.status}` };
  }
}
