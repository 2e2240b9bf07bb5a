import { WorkflowExecutionAlreadyStartedError, type Client, type WorkflowStartOptions } from '@temporalio/client';
import pLimit from 'p-limit';
import { QUERY_CAME_TOO_EARLY } from '../protocol/messages.js';
import { hasCode, MusterError } from './errors.js';
import { START_WORKER, toMusterError, wentUnanswered } from './temporal-errors.js';

/** For calls that Temporal answers by itself. */
const CALL_DEADLINE_MS = 10_000;
/** After a worker's death, Temporal waits ten seconds before it asks another worker. */
const ANSWER_DEADLINE_MS = 15_000;
/** Used if Temporal lists no worker. A worker may be there all the same, as after a restart of Temporal. */
const NO_POLLER_DEADLINE_MS = 2500;
/** An idle worker renews its poll every minute. */
const POLLER_FRESH_MS = 75_000;
const POLLERS_CACHED_MS = 2000;
const MAX_EARLY_QUERIES = 50;
const WORKFLOW_TASK_QUEUE = 1;

/** Makes all of the client's calls to Temporal. Every call has a deadline, and fails with a MusterError. */
export class Temporal {
  /** Bounds the calls in flight, wherever there is a call for each of many resources. */
  readonly limit = pLimit(16);
  /** When Temporal, and a worker, last answered. */
  reachedAtMs?: number;
  answeredAtMs?: number;
  /** Waits and watches under way. Each polls less often when there are many. */
  followers = 0;
  closed = false;

  private readonly inFlight = new Set<AbortController>();
  private readonly pollers = new Map<string, { askedAtMs: number; fresh: Promise<boolean> }>();

  constructor(readonly client: Client) {}

  async call<T>(
    request: (client: Client) => Promise<T>,
    deadlineMs = CALL_DEADLINE_MS,
    signal?: AbortSignal,
  ): Promise<T> {
    const { client } = this;
    const closedError = (): MusterError => new MusterError('Aborted', 'This Muster was closed.', 'Connect again.');
    if (this.closed) throw closedError();
    const call = new AbortController();
    const abort = (): void => call.abort();
    signal?.addEventListener('abort', abort);
    this.inFlight.add(call);
    try {
      const result = await client.withAbortSignal(call.signal, () =>
        client.withDeadline(Date.now() + deadlineMs, () => request(client)),
      );
      this.reachedAtMs = Date.now();
      return result;
    } catch (error) {
      throw this.closed ? closedError() : toMusterError(error, client);
    } finally {
      signal?.removeEventListener('abort', abort);
      this.inFlight.delete(call);
    }
  }

  /** Gives the new run's id, or undefined if a workflow with that id is open already. */
  startUnlessOpen(type: string, options: WorkflowStartOptions): Promise<string | undefined> {
    return this.call(async (client) => {
      try {
        return (await client.workflow.start(type, options)).firstExecutionRunId;
      } catch (error) {
        if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
        throw error;
      }
    });
  }

  /** A query or update, which a worker on `taskQueue` has to answer. */
  async askWorker<T>(taskQueue: string, request: (client: Client) => Promise<T>, repeats = 0): Promise<T> {
    const listed = await this.hasWorker(taskQueue);
    try {
      const answer = await this.call(request, listed ? ANSWER_DEADLINE_MS : NO_POLLER_DEADLINE_MS);
      this.answeredAtMs = Date.now();
      return answer;
    } catch (cause) {
      const cameTooEarly = hasCode(cause, 'TemporalError') && cause.message.includes(QUERY_CAME_TOO_EARLY);
      if (cameTooEarly && repeats < MAX_EARLY_QUERIES) return this.askWorker(taskQueue, request, repeats + 1);
      if (!wentUnanswered(cause)) throw cause;
      // Throws if Temporal itself has stopped answering.
      await this.hasWorker(taskQueue);
      const { namespace } = this.client.options;
      const message = listed
        ? `No worker answered in namespace ${namespace}: it has stopped, or is stuck.`
        : `No worker is running in namespace ${namespace}.`;
      const nextStep = listed ? `${START_WORKER} If one is running, look at its log.` : START_WORKER;
      throw new MusterError('NoWorker', message, nextStep, {}, { cause });
    }
  }

  /** Only a hint: a worker that was killed stays listed for a while. */
  hasWorker(taskQueue: string): Promise<boolean> {
    const cached = this.pollers.get(taskQueue);
    if (cached && Date.now() - cached.askedAtMs < POLLERS_CACHED_MS) return cached.fresh;
    const fresh = this.call(async ({ workflowService, options: { namespace } }) => {
      const request = { namespace, taskQueue: { name: taskQueue }, taskQueueType: WORKFLOW_TASK_QUEUE };
      const { pollers } = await workflowService.describeTaskQueue(request);
      return pollers.some(
        ({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < POLLER_FRESH_MS,
      );
    });
    this.pollers.set(taskQueue, { askedAtMs: Date.now(), fresh });
    return fresh;
  }

  /** Ends the calls in flight, which would keep the process alive. */
  close(): void {
    this.closed = true;
    for (const call of this.inFlight) call.abort();
  }
}
