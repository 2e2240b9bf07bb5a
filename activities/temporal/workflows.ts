// What Temporal knows of the resources' workflows. Its lists can lag, so whatever matters is confirmed by `describe`.
import { activityInfo } from '@temporalio/activity';
import { WorkflowNotFoundError, type Client, type WorkflowExecutionInfo } from '@temporalio/client';
import pLimit from 'p-limit';
import type { Phase } from '../../model/status.js';
import { quoted, SEARCH_ATTRIBUTES, type Memo } from '../../model/visibility.js';

const describing = pLimit(10);

export interface Run {
  ref: string;
  runId: string;
  /** `ended` ran its undos; `terminated` did not. */
  state: 'open' | 'ended' | 'terminated';
  closedAtMs?: number;
  phase?: Phase;
  reason?: string;
  pool?: string;
  scope?: string;
  memo: Memo;
}

export const OPEN = "ExecutionStatus = 'Running'";
export const TERMINATED = "ExecutionStatus = 'Terminated'";

export function attributeIs(key: keyof typeof SEARCH_ATTRIBUTES, value: string): string {
  return `${SEARCH_ATTRIBUTES[key].name} = ${quoted(value)}`;
}

export function closedSince(ms: number): string {
  return `CloseTime > ${quoted(new Date(ms).toISOString())}`;
}

function runOf({
  workflowId,
  runId,
  status,
  closeTime,
  typedSearchAttributes,
  memo,
}: Omit<WorkflowExecutionInfo, 'raw'>): Run {
  const open = status.name === 'RUNNING' || status.name === 'CONTINUED_AS_NEW';
  const [phase, reason, pool, scope] = (['phase', 'reason', 'pool', 'scope'] as const).map((key) =>
    typedSearchAttributes.get(SEARCH_ATTRIBUTES[key]),
  );
  return {
    ref: workflowId,
    runId,
    state: open ? 'open' : status.name === 'COMPLETED' || status.name === 'CANCELLED' ? 'ended' : 'terminated',
    closedAtMs: closeTime?.getTime(),
    phase: phase as Phase | undefined,
    reason,
    pool,
    scope,
    memo: memo ?? {},
  };
}

/** The runs that meet all the conditions. */
export async function* eachRun(client: Client, ...conditions: string[]): AsyncGenerator<Run> {
  for await (const info of client.workflow.list({ query: conditions.join(' AND '), pageSize: 1000 })) yield runOf(info);
}

export async function listRuns(client: Client, ...conditions: string[]): Promise<Run[]> {
  const runs: Run[] = [];
  for await (const run of eachRun(client, ...conditions)) runs.push(run);
  return runs;
}

export function memberRuns(client: Client, pool: string, state: string): Promise<Run[]> {
  return listRuns(client, attributeIs('pool', pool), attributeIs('kind', 'Server'), state);
}

/** The runs of a resource but the one that called this activity. One listed as open may be stale, and is asked again. */
export async function otherRuns(client: Client, ref: string, ...conditions: string[]): Promise<Run[]> {
  const listed = await listRuns(client, `WorkflowId = ${quoted(ref)}`, ...conditions);
  const others = listed.filter(({ runId }) => runId !== activityInfo().workflowExecution?.runId);
  return Promise.all(
    others.map(async (run) => (run.closedAtMs === undefined && (await describeRun(client, ref, run.runId))) || run),
  );
}

/** The given run, or the latest. Never stale. */
export function describeRun(client: Client, ref: string, runId?: string): Promise<Run | undefined> {
  return describing(async () => {
    try {
      return runOf(await client.workflow.getHandle(ref, runId).describe());
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return undefined;
      throw error;
    }
  });
}
