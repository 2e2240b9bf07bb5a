// What Temporal knows of the resources' workflows. Lists can lag, so whatever matters is confirmed by `describeRun`.
import { activityInfo } from '@temporalio/activity';
import { WorkflowNotFoundError, type Client, type WorkflowExecutionInfo } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common';
import pLimit from 'p-limit';
import { messageOf } from '../../common/errors.js';
import type { Phase } from '../../model/status.js';
import type { Memo } from '../../protocol/memo.js';
import { quoted, SEARCH_ATTRIBUTES } from '../../protocol/search-attributes.js';
import { Failure } from '../support/failures.js';

const limitDescribes = pLimit(10);
/** Without a deadline, the SDK would silently retry a failing index for minutes. */
const PAGE_TIMEOUT_MS = 10_000;

export interface Run {
  ref: string;
  runId: string;
  /** A run that `ended` has run its undos, and a run that was `terminated` has not. */
  state: 'open' | 'ended' | 'terminated';
  startedAtMs: number;
  closedAtMs?: number;
  /** When Temporal's Reset created this run. Only `describeRun` sets this. */
  resetAtMs?: number;
  phase?: Phase;
  paused?: boolean;
  reason?: string;
  pool?: string;
  scope?: string;
  memo: Memo;
}

export const OPEN = "ExecutionStatus = 'Running'";
export const TERMINATED = "ExecutionStatus = 'Terminated'";

/** Any other status, including any that a later Temporal adds, may belong to a run that is still open. */
const CLOSED_STATES: Record<string, Run['state']> = {
  COMPLETED: 'ended',
  CANCELLED: 'ended',
  TERMINATED: 'terminated',
  FAILED: 'terminated',
  TIMED_OUT: 'terminated',
};

export function attributeIs(key: keyof typeof SEARCH_ATTRIBUTES, value: string): string {
  return `${SEARCH_ATTRIBUTES[key].name} = ${quoted(value)}`;
}

function runOf(info: Omit<WorkflowExecutionInfo, 'raw'>): Run {
  const { workflowId, runId, status, startTime, closeTime, typedSearchAttributes, memo } = info;
  const [phase, reason, pool, scope] = (['phase', 'reason', 'pool', 'scope'] as const).map((key) =>
    typedSearchAttributes.get(SEARCH_ATTRIBUTES[key]),
  );
  return {
    ref: workflowId,
    runId,
    state: CLOSED_STATES[status.name] ?? 'open',
    startedAtMs: startTime.getTime(),
    closedAtMs: closeTime?.getTime(),
    phase: phase as Phase | undefined,
    paused: typedSearchAttributes.get(SEARCH_ATTRIBUTES.paused),
    reason,
    pool,
    scope,
    memo: memo ?? {},
  };
}

/** The runs that meet all the conditions. */
export async function* eachRun(client: Client, ...conditions: string[]): AsyncGenerator<Run> {
  const listed = client.workflow.list({ query: conditions.join(' AND '), pageSize: 1000 })[Symbol.asyncIterator]();
  for (;;) {
    const next = await client
      .withDeadline(Date.now() + PAGE_TIMEOUT_MS, () => listed.next())
      .catch((error: Error) => {
        const fault = messageOf(error.cause ?? error);
        throw new Failure('VisibilityUnavailable', 'Temporal cannot list workflows.', { fault });
      });
    if (next.done) return;
    yield runOf(next.value);
  }
}

export async function listRuns(client: Client, ...conditions: string[]): Promise<Run[]> {
  const runs: Run[] = [];
  for await (const run of eachRun(client, ...conditions)) runs.push(run);
  return runs;
}

export function listMemberRuns(client: Client, pool: string, state: string): Promise<Run[]> {
  return listRuns(client, attributeIs('pool', pool), attributeIs('kind', 'Server'), state);
}

/** The given run, or else the latest run. Never stale, as it does not use the index. */
export function describeRun(client: Client, ref: string, runId?: string): Promise<Run | undefined> {
  return limitDescribes(async () => {
    try {
      const description = await client.workflow.getHandle(ref, runId).describe();
      return { ...runOf(description), resetAtMs: optionalTsToMs(description.raw.workflowExtendedInfo?.lastResetTime) };
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return undefined;
      throw error;
    }
  });
}

/** The run that called this activity. */
export function describeCaller(client: Client): Promise<Run | undefined> {
  const { workflowId = '', runId } = activityInfo().workflowExecution ?? {};
  return describeRun(client, workflowId, runId);
}

/** Whether the calling run was reset. A workflow cannot tell by itself, as the replay gives it the same history. */
export async function wasReset(client: Client): Promise<true | undefined> {
  return (await describeCaller(client))?.resetAtMs ? true : undefined;
}
