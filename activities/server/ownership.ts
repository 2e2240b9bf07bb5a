// Finding, deleting and restamping what is ours. Each write follows a fresh read of the stamp.
import type { Leftover } from '../../model/status.js';
import type { ResourceKind } from '../../model/template.js';
import type { Cloud } from '../../openstack/index.js';
import type { Pin } from '../../protocol/pin.js';
import { isSameOwner, type Owner, type Stamp, type StampedResource } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { memoize } from '../support/batcher.js';
import { activityNow } from '../support/clock.js';
import { Failure, isServiceError, faultDetails } from '../support/failures.js';
import { pollUntil } from '../support/wrap-activity.js';
import { CallLimiter } from '../support/call-limiter.js';
import { listStamped } from '../nova/list.js';
import { describeState, RESOURCES, type Deletion, type ResourceState } from './resources.js';

/** A pool of thousands is deleted at once; its requests need not be. */
const deleteLimiterOf = memoize(({ name }: Cloud) => new CallLimiter(50, 30_000, `deletes in cloud ${name}`));
/** Even a delete that is known to be stuck gets this long to take effect each time it is sent again. */
const SHORTEST_WAIT_MS = 2000;

export interface Target {
  pin: Pin;
  kind: ResourceKind;
  id: string;
  owner: Owner;
}

export interface OwnershipActivities {
  findOwned(pin: Pin, kinds: readonly ResourceKind[], owner: Owner): Promise<StampedResource[]>;
  /** Deletes it and waits. `deleting` means: call again. Fails as DeleteStuck from `stuckAtMs` on. */
  deleteOwned(target: Target & { stuckAtMs: number }): Promise<'gone' | 'deleting' | 'foreign'>;
  /** Takes it over from `owner`. */
  adoptResource(target: Target & { to: Stamp }): Promise<void>;
  /** `refusal` is the cloud's word on why the stamp has to stay. */
  removeStamp(target: Target): Promise<{ leftover?: Leftover; refusal?: string }>;
}

/** Reads the stamp and, if it is the owner's, sends the delete. Gives a way to watchServer it, or why there is none. */
export function beginDelete(
  cloud: Cloud,
  { kind, id, owner }: Omit<Target, 'pin'>,
): Promise<Deletion | 'gone' | 'foreign'> {
  return deleteLimiterOf(cloud).run(async () => {
    const reading = await RESOURCES[kind].read(cloud, id);
    if (!reading) return 'gone';
    if (!isSameOwner(reading.owned?.stamp, owner)) return 'foreign';
    try {
      return await RESOURCES[kind].remove(cloud, id, reading);
    } catch (error) {
      if (!isServiceError(error, 409) || !reading.locked) throw error;
      const remedy = `Unlock it with: openstack server unlock ${id}. Or leave it behind with muster delete --keep.`;
      throw new Failure('DeleteStuck', `Server ${id} is locked.`, {
        ...faultDetails(error),
        remedy,
        needsPerson: true,
      });
    }
  });
}

/** Gives a last reading of what is still there at `untilMs`. */
export async function deleteAndWait(
  cloud: Cloud,
  target: Omit<Target, 'pin'>,
  untilMs: number,
): Promise<ResourceState | 'gone' | 'foreign'> {
  const deletion = await beginDelete(cloud, target);
  if (typeof deletion === 'string') return deletion;
  const look = async (): Promise<true | undefined> => (await deletion.isGone()) || undefined;
  if (await pollUntil(Math.max(untilMs, activityNow() + SHORTEST_WAIT_MS), look, deletion.pauseMs)) return 'gone';
  return (await RESOURCES[target.kind].read(cloud, target.id)) ?? 'gone';
}

export function ownershipActivities(context: ActivityContext): OwnershipActivities {
  return {
    async findOwned(pin, kinds, owner) {
      return (await listStamped(await context.open(pin), kinds)).filter(({ stamp }) => isSameOwner(stamp, owner));
    },

    async deleteOwned(target) {
      const { pin, kind, id, stuckAtMs } = target;
      const outcome = await deleteAndWait(await context.open(pin), target, stuckAtMs);
      if (typeof outcome === 'string') return outcome;
      if (activityNow() < stuckAtMs) return 'deleting';
      const message = `The ${kind} ${id} is still there (${describeState(outcome)}) after policy.deleteTimeout.`;
      throw new Failure('DeleteStuck', message, { fault: outcome.fault });
    },

    async adoptResource({ pin, kind, id, owner, to }) {
      const cloud = await context.open(pin);
      const reading = await RESOURCES[kind].read(cloud, id);
      // If it has changed, the list that follows shows how.
      if (!isSameOwner(reading?.owned?.stamp, owner)) return;
      await RESOURCES[kind].stamp(cloud, id, to).catch((error: unknown) => {
        if (!isServiceError(error, 409)) throw error;
        const message = `The ${kind} ${id} cannot be stamped while it is ${reading?.locked ? 'locked' : reading?.status}.`;
        const details = { ...faultDetails(error), remedy: 'Let it finish building, or repair, unlock or delete it.' };
        throw new Failure('ForeignOwner', message, {
          ...details,
          repeat: 'call',
          needsPerson: reading?.status !== 'BUILD',
        });
      });
    },

    async removeStamp({ pin, kind, id, owner }) {
      const cloud = await context.open(pin);
      const reading = await RESOURCES[kind].read(cloud, id);
      if (!reading) return {};
      const leftover = { kind, id, name: reading.owned?.name ?? owner.server };
      // No stamp at all may be one that an earlier try took half off.
      if (reading.owned && !isSameOwner(reading.owned.stamp, owner)) return { leftover };
      try {
        await RESOURCES[kind].stamp(cloud, id, undefined);
        return { leftover };
      } catch (error) {
        if (!isServiceError(error, 400, 403, 409) || reading.status === 'BUILD') throw error;
        return { leftover, refusal: error.detail || `HTTP ${error.status}` };
      }
    },
  };
}
