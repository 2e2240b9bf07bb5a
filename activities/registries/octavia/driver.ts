// The Octavia registry. It keeps one member for each server in a pool that someone else has made.
import { describeCause } from '../../../model/reasons.js';
import type { Leftover } from '../../../model/status.js';
import type { Cloud } from '../../../openstack/index.js';
import type { ActivityContext } from '../../context.js';
import { activityNow } from '../../support/clock.js';
import { classify, Failure, faultDetails, isServiceError } from '../../support/failures.js';
import { memoize } from '../../support/memoize.js';
import { pollUntil } from '../../support/poll-until.js';
import type { Progress, RegisterResult, RegistryCall, RegistryDriver } from '../driver.js';
import { leftoverIn } from '../leftovers.js';
import { balancerOf, requireUsable } from './balancer-state.js';
import { readHealth } from './health.js';
import {
  allOwnMembers,
  isCurrent,
  optionsOf,
  ownMembers,
  poolIdsIn,
  poolsById,
  receiptOf,
  requirePool,
  type Receipt,
} from './lookup.js';
import { ServerMembers, WorkerMemory } from './members.js';

/** For the calls that cannot answer "not yet". It is enough for a few changes, and then they report what is left. */
const LAST_WAIT_MS = 15_000;
const LAST_POLL_MS = 500;

const memoryOf = memoize<ActivityContext, WorkerMemory>(() => new WorkerMemory());

export function octaviaDriver(context: ActivityContext): RegistryDriver {
  const membersOf = (cloud: Cloud, call: RegistryCall) => new ServerMembers(memoryOf(context), cloud, call);

  async function withCloud<T>({ pin }: Pick<RegistryCall, 'pin'>, work: (cloud: Cloud) => Promise<T>): Promise<T> {
    return work(await context.open(pin)).catch((error: unknown) => Promise.reject(namingRole(pin.cloud, error)));
  }

  /** The wanted member is in service before any other member of the server is drained. */
  const register = (call: RegistryCall) =>
    withCloud(call, async (cloud): Promise<RegisterResult> => {
      const members = membersOf(cloud, call);
      const pool = await requirePool(cloud, call);
      const formerPoolIds = poolIdsIn(receiptOf(call)).filter((id) => id !== pool.id);
      const receipt: Receipt = { pool: optionsOf(call).pool, poolId: pool.id, formerPoolIds };
      const here = await ownMembers(cloud, call, [pool]);
      const wanted = here.find((member) => isCurrent(member, call));
      const adding = await members.bringIntoService(pool, wanted);
      if (adding) return { ...adding, receipt };

      const elsewhere = await ownMembers(cloud, call, await poolsById(cloud, formerPoolIds));
      const outdated = [...here, ...elsewhere].find((member) => member !== wanted);
      if (outdated) return { ...(await members.retire(outdated)), receipt };
      return { receipt: { ...receipt, formerPoolIds: [] } };
    });

  const deregister = (call: RegistryCall, atOnce: boolean) =>
    withCloud(call, async (cloud): Promise<Progress> => {
      const members = await allOwnMembers(cloud, call);
      // No member is deleted while another still gets new requests.
      const next = members.find(({ weight }) => weight > 0) ?? members[0];
      return next ? membersOf(cloud, call).retire(next, atOnce) : {};
    });

  return {
    check: (request) =>
      withCloud(request, async (cloud) => {
        const pool = await requirePool(cloud, request);
        requireUsable(await balancerOf(cloud, pool), pool);
      }),

    register,

    async health(calls) {
      return calls[0] ? withCloud(calls[0], (cloud) => readHealth(cloud, calls)) : [];
    },

    async deregister(call) {
      if (!call.overdue) return deregister(call, false);
      const obstacle = await finishSoon(() => deregister(call, true));
      return obstacle ? { leftover: leftoverOf(call, `It was not removed by policy.drainTimeout: ${obstacle}`) } : {};
    },

    async abandon(call) {
      const notRestored = call.draining ? await finishSoon(() => register(call)) : undefined;
      const notDisowned = await finishSoon(() =>
        withCloud(call, async (cloud) => {
          const [member] = await allOwnMembers(cloud, call);
          return member ? membersOf(cloud, call).disown(member) : {};
        }),
      );
      if (notRestored) return leftoverOf(call, `It may be out of service: ${notRestored}`);
      return leftoverOf(call, notDisowned && `It still has Muster's tags: ${notDisowned}`);
    },
  };
}

function leftoverOf(call: RegistryCall, note: string | undefined): Leftover {
  return { ...leftoverIn('loadBalancer', call, note), name: `${call.stamp.server} in pool ${optionsOf(call).pool}` };
}

/** Repeats a step until it is done, for a short while. Gives what stood in its way, if it was not done. */
async function finishSoon(step: () => Promise<Progress>): Promise<string | undefined> {
  let obstacle: string | undefined;
  const isSettled = async (): Promise<true | undefined> => {
    try {
      const { notYetMs, message } = await step();
      obstacle = notYetMs === undefined ? undefined : message;
      return notYetMs === undefined || undefined;
    } catch (error) {
      obstacle = describeCause(classify(error));
      return true;
    }
  };
  await pollUntil(activityNow() + LAST_WAIT_MS, isSettled, LAST_POLL_MS);
  return obstacle;
}

/** A new server would meet the same refusal, so it never ends an attempt. */
function namingRole(cloud: string, error: unknown): unknown {
  if (!isServiceError(error, 403) || error.service !== 'load-balancer') return error;
  const right = error.method === 'GET' ? "read Octavia's pools" : "change Octavia's members";
  return new Failure('Forbidden', `The user of cloud ${cloud} may not ${right}.`, {
    ...faultDetails(error),
    remedy: "Give the worker's user the role load-balancer_member in the server's project.",
    repeat: 'call',
  });
}
