// A lease keeps its record in its memo. So a client reads a lease, and waits for it to change, without a worker.
import type { LeaseStatus } from '../../model/status.js';
import { leaseStatusOf, type LeaseRecord } from '../../protocol/lease.js';
import type { Memo } from '../../protocol/memo.js';
import type { Temporal } from '../temporal.js';

/** Temporal answers a long poll after 20 s at the latest. */
const LONG_POLL_DEADLINE_MS = 30_000;

interface LeaseRun {
  workflowId: string;
  runId: string;
  historyLength: number;
  closeTime?: Date;
  memo?: Record<string, unknown>;
}

/** Undefined only for a workflow that was started by hand, and has not run yet. */
export function recordOf({ memo }: LeaseRun): LeaseRecord | undefined {
  return (memo as Memo | undefined)?.lease;
}

/** A lease that has ended is Deleting until it has told its pool. */
export function statusOfRecord(record: LeaseRecord, run: LeaseRun): LeaseStatus {
  const status = leaseStatusOf(record);
  return record.ended && !run.closeTime ? { ...status, phase: 'Deleting', deleting: true } : status;
}

/** Follows one lease's history with Temporal's long poll. */
export class MemoWatch {
  #position?: { runId: string; token: Uint8Array };

  constructor(private readonly temporal: Temporal) {}

  /** Returns once the memo has changed since `run` was described, or the run has closed. False after a failure or an abort. */
  async untilChanged({ workflowId, runId, historyLength }: LeaseRun, signal?: AbortSignal): Promise<boolean> {
    while (!signal?.aborted) {
      const nextPageToken = this.#position?.runId === runId ? this.#position.token : undefined;
      const request = { execution: { workflowId, runId }, waitNewEvent: true, skipArchival: true, nextPageToken };
      const page = await this.temporal
        .call(
          ({ workflowService, options: { namespace } }) =>
            workflowService.getWorkflowExecutionHistory({ ...request, namespace }),
          LONG_POLL_DEADLINE_MS,
          signal,
        )
        .catch(() => undefined);
      this.#position = page?.nextPageToken?.length ? { runId, token: page.nextPageToken } : undefined;
      if (!page) return false;
      const newer = page.history?.events?.filter(({ eventId }) => Number(eventId) > historyLength) ?? [];
      if (!this.#position || newer.some((event) => event.workflowPropertiesModifiedEventAttributes)) return true;
    }
    return false;
  }
}
