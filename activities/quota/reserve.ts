// Talking to a ledger, and the reads that a ledger needs.
import { WithStartWorkflowOperation } from '@temporalio/client';
import type { Amounts, Dimension, Usage } from '../../model/quota.js';
import type { Cloud } from '../../openstack/index.js';
import { transactUpdate, type Hold, type LedgerAnswer, type LedgerBatch } from '../../protocol/ledger.js';
import type { Pin } from '../../protocol/pin.js';
import { SEARCH_ATTRIBUTES } from '../../protocol/search-attributes.js';
import { LEDGER_WORKFLOW, ledgerId, TASK_QUEUES } from '../../protocol/workflows.js';
import type { ActivityContext } from '../context.js';
import { readHostUsage } from '../host/poll.js';
import { IRONIC_SCOPE } from '../host/observe.js';
import { Batcher } from '../support/batcher.js';
import { Failure } from '../support/failures.js';
import { attributeIs, describeRun, listRuns, OPEN } from '../temporal/runs.js';

/** Under the activity's timeout, so that one stuck call cannot hold up the batches behind it for ever. */
const UPDATE_TIMEOUT_MS = 50_000;

interface UsageRequest {
  pin: Pin;
  dimensions: Dimension[];
  /** The workflows whose holds are granted, and what those add up to. */
  holders: string[];
  reserved: Amounts;
}

export interface LedgerActivities {
  reserveQuota(pin: Pin, hold: Hold): Promise<LedgerAnswer>;
  releaseQuota(pin: Pin, holdId: string): Promise<void>;
  readUsage(request: UsageRequest): Promise<Usage>;
  findHolds(scope: string): Promise<{ holds: Hold[]; intervalMs: number }>;
  findOrphanedHolds(
    scope: string,
    holds: Pick<Hold, 'id' | 'holder'>[],
  ): Promise<{ unclaimed: string[]; intervalMs: number }>;
}

/** Asks only the services that count one of the dimensions. */
export async function readProjectUsage(cloud: Cloud, dimensions: readonly Dimension[]): Promise<Usage> {
  const wants = (...some: Dimension[]): boolean => some.some((dimension) => dimensions.includes(dimension));
  const [compute, network, volume] = await Promise.all([
    cloud.compute.limits(),
    wants('ports', 'floatingIps') ? cloud.network.limits() : {},
    wants('volumes', 'gigabytes') ? cloud.volume.limits() : {},
  ]);
  return { ...compute, ...network, ...volume };
}

export function ledgerActivities(context: ActivityContext): LedgerActivities {
  const { client, options } = context;

  // Temporal allows ten updates in flight on a workflow, so a worker sends one at a time, for all of its callers.
  const batchers = new Map<string, Batcher<LedgerBatch, Record<string, LedgerAnswer>>>();

  function send(part: LedgerBatch): Promise<Record<string, LedgerAnswer>> {
    const batcher = batchers.get(part.pin.scope) ?? new Batcher(transact);
    batchers.set(part.pin.scope, batcher);
    return batcher.add(part);
  }

  function transact(parts: LedgerBatch[]): Promise<Record<string, LedgerAnswer>> {
    const { pin } = parts.findLast(({ reserve }) => reserve.length > 0) ?? (parts[0] as LedgerBatch);
    const batch = {
      pin,
      reserve: parts.flatMap(({ reserve }) => reserve),
      release: parts.flatMap(({ release }) => release),
    };
    const startWorkflowOperation = new WithStartWorkflowOperation(LEDGER_WORKFLOW, {
      workflowId: ledgerId(pin.scope),
      taskQueue: TASK_QUEUES.control,
      workflowIdConflictPolicy: 'USE_EXISTING',
      args: [pin],
      staticSummary: 'Reservations, and the queue for them',
    });
    return client
      .withDeadline(Date.now() + UPDATE_TIMEOUT_MS, () =>
        client.workflow.executeUpdateWithStart(transactUpdate, { args: [batch], startWorkflowOperation }),
      )
      .catch((error: Error) => {
        throw new Failure('WorkerLost', `The ledger did not answer: ${error.message}`);
      });
  }

  async function claimedHolds(scope: string): Promise<Hold[]> {
    const busy = await listRuns(
      client,
      attributeIs('scope', scope),
      OPEN,
      `${SEARCH_ATTRIBUTES.phase.name} != 'Ready'`,
    );
    return busy.flatMap(({ memo }) => memo.hold ?? []);
  }

  return {
    async reserveQuota(pin, hold) {
      const answer = (await send({ pin, reserve: [hold], release: [] }))[hold.id];
      if (!answer) throw new Error(`The ledger gave no answer for hold ${hold.id}`);
      return answer;
    },

    async releaseQuota(pin, holdId) {
      await send({ pin, reserve: [], release: [holdId] });
    },

    async readUsage({ pin, dimensions, holders, reserved }) {
      const usage = pin.scope.startsWith(IRONIC_SCOPE)
        ? await readHostUsage(context, pin, holders)
        : await readProjectUsage(await context.open(pin), dimensions);
      options.onQuota?.(pin.scope, pin.cloud, usage, reserved);
      return usage;
    },

    findHolds: async (scope) => ({ holds: await claimedHolds(scope), intervalMs: options.auditIntervalMs }),

    async findOrphanedHolds(scope, holds) {
      // The list only saves describing each holder.
      const claimed = new Set((await claimedHolds(scope).catch(() => [])).map(({ id }) => id));
      const checks = holds.map(async ({ id, holder }) => {
        if (claimed.has(id)) return [];
        const run = await describeRun(client, holder);
        return run?.state === 'open' && run.memo.hold?.id === id ? [] : [id];
      });
      return { unclaimed: (await Promise.all(checks)).flat(), intervalMs: options.auditIntervalMs };
    },
  };
}
