// The Octavia registry. It keeps one member for each server in a pool that someone else has made.
import { Context } from '@temporalio/activity';
import { describeCause, diagnose } from '../../../model/reasons.js';
import type { Leftover } from '../../../model/status.js';
import type { Cloud } from '../../../openstack/index.js';
import type { ActivityContext } from '../../context.js';
import { activityNow } from '../../support/clock.js';
import { classify, Failure, faultDetails, isServiceError } from '../../support/failures.js';
import { memoize } from '../../support/memoize.js';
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
  type OwnMember,
  type Receipt,
} from './lookup.js';
import { ServerMembers, WorkerMemory } from './members.js';

/** For the calls that cannot answer "not yet", and then report what is left. All of a pool's members may be in line. */
const OVERDUE_WAIT_MS = 15_000;
const KEEP_WAIT_MS = 10 * 60_000;
const AFTER_FAILURE_MS = 1000;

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

      const outdated = here.find((member) => member !== wanted);
      if (outdated) return { ...(await members.retire(outdated)), receipt };
      const elsewhere = await ownMembers(cloud, call, await poolsById(cloud, formerPoolIds));
      for (const member of elsewhere) {
        // A balancer that is broken or stuck may be why the server has moved. Its member is tried again at the removal.
        const progress = await members.retire(member).catch(unlessBalancerFailed);
        if (progress && !progress.remedy) return { ...progress, receipt };
      }
      return { receipt: { ...receipt, formerPoolIds: elsewhere.map(({ pool }) => pool.id) } };
    });

  const drainAndRemove = (call: RegistryCall) =>
    withCloud(call, async (cloud): Promise<Progress> => {
      const members = await allOwnMembers(cloud, call);
      // No member is deleted while another still gets new requests.
      const next = members.find(({ weight }) => weight > 0) ?? members[0];
      return next ? membersOf(cloud, call).retire(next) : {};
    });

  /** A last call's step. One member whose balancer fails does not keep the server's other members from their change. */
  const changeEach = (call: RegistryCall, change: (members: ServerMembers, member: OwnMember) => Promise<Progress>) =>
    withCloud(call, async (cloud): Promise<Progress> => {
      const own = await allOwnMembers(cloud, call);
      const outcomes = await Promise.allSettled(own.map((member) => change(membersOf(cloud, call), member)));
      const underWay = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? outcome.value : []));
      const failed = outcomes.find((outcome) => outcome.status === 'rejected');
      if (failed && underWay.length === 0) throw failed.reason;
      return underWay.find(({ remedy }) => !remedy) ?? underWay[0] ?? {};
    });

  /** For a server that is kept after its member was removed. Nobody waits for the health monitor. */
  const putBack = (call: RegistryCall) =>
    withCloud(call, async (cloud): Promise<Progress> =>
      (await allOwnMembers(cloud, call)).some(({ status }) => status !== 'PENDING_DELETE') ? {} : register(call),
    );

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
      if (!call.overdue) return drainAndRemove(call);
      const obstacle = await finish(
        () => changeEach(call, (members, member) => members.retire(member, true)),
        OVERDUE_WAIT_MS,
      );
      return obstacle ? { leftover: leftoverOf(call, `It was not removed by policy.drainTimeout: ${obstacle}`) } : {};
    },

    async abandon(call) {
      const notRestored = call.draining ? await finish(() => putBack(call), KEEP_WAIT_MS) : undefined;
      // The same write gives a drained member its weight back.
      const notDisowned = await finish(
        () => changeEach(call, (members, member) => members.disown(member)),
        KEEP_WAIT_MS,
      );
      if (notRestored) return leftoverOf(call, `It may be out of service: ${notRestored}`);
      return leftoverOf(
        call,
        notDisowned && `It still has Muster's tags${call.draining ? ', and may be drained' : ''}: ${notDisowned}`,
      );
    },
  };
}

function leftoverOf(call: RegistryCall, note: string | undefined): Leftover {
  return { ...leftoverIn('loadBalancer', call, note), name: `${call.stamp.server} in pool ${optionsOf(call).pool}` };
}

/** Repeats a step until it is done, or needs a person, or `waitMs` is over. Gives what stood in its way, if anything. */
async function finish(step: () => Promise<Progress>, waitMs: number): Promise<string | undefined> {
  const startMs = activityNow();
  for (;;) {
    const { notYetMs, message, remedy } = await step().catch((error: unknown): Progress => {
      const cause = classify(error);
      const mayPass = cause.reason === 'CloudUnavailable' && activityNow() < startMs + OVERDUE_WAIT_MS;
      return {
        notYetMs: AFTER_FAILURE_MS,
        message: describeCause(cause),
        remedy: mayPass ? undefined : diagnose(cause).remedy,
      };
    });
    if (notYetMs === undefined) return undefined;
    const leftMs = startMs + waitMs - activityNow();
    if (remedy || leftMs <= 0) return message;
    await Context.current().sleep(Math.min(notYetMs, leftMs));
  }
}

function unlessBalancerFailed(error: unknown): undefined {
  if (!(error instanceof Failure && error.cause.reason === 'LoadBalancerFailed')) throw error;
  return undefined;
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
