import { randomUUID } from 'node:crypto';
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';

const OPEN = "ExecutionStatus = 'Running'";
const REAPPLY_EXCLUDE_SIGNAL = 1;

export async function listRuns(client: Client, query?: string) {
  const runs: WorkflowExecutionInfo[] = [];
  for await (const run of client.workflow.list({ query })) runs.push(run);
  return runs;
}

export function openRuns(client: Client) {
  return listRuns(client, OPEN);
}

/** Repeated, because a workflow may start another, and lists lag a little. */
export async function terminateAll(client: Client) {
  for (let round = 0; round < 5; round++) {
    const runs = await openRuns(client);
    const outcomes = await Promise.allSettled(runs.map((run) => client.workflow.getHandle(run.workflowId).terminate()));
    if (outcomes.every(({ status }) => status === 'rejected')) return;
  }
}

export const terminate = (client: Client, workflowId: string) => client.workflow.getHandle(workflowId).terminate();

/** The latest run, in whatever state. */
export const describeRun = (client: Client, workflowId: string) => client.workflow.getHandle(workflowId).describe();

/** Temporal's Reset, to the workflow task that `pick` chooses among those that completed. Default: the first. */
export async function resetWorkflow(
  client: Client,
  workflowId: string,
  pick = (tasks, _events) => tasks[0],
  runId?,
  { withSignals = true } = {},
) {
  const events = (await client.workflow.getHandle(workflowId, runId).fetchHistory()).events!;
  const tasks = events.filter((event) => event.workflowTaskCompletedEventAttributes);
  await client.workflowService.resetWorkflowExecution({
    namespace: client.options.namespace,
    workflowExecution: { workflowId, runId },
    workflowTaskFinishEventId: pick(tasks, events).eventId,
    requestId: randomUUID(),
    resetReapplyExcludeTypes: withSignals ? [] : [REAPPLY_EXCLUDE_SIGNAL],
    reason: 'A test',
  });
}

/** For `resetWorkflow`: the task that first scheduled this activity. */
export const taskThatScheduled = (activity: string) => (_tasks, events) => {
  const scheduled = events.map((event) => event.activityTaskScheduledEventAttributes);
  return { eventId: scheduled.find((it) => it?.activityType.name === activity).workflowTaskCompletedEventId };
};

/** For `resetWorkflow`: the last task that had completed when the history was this long. */
export const lastTaskUpTo = (historyLength: number) => (tasks) =>
  tasks.findLast(({ eventId }) => Number(eventId) <= historyLength);

/** Removes the record of the latest run, as `temporal workflow delete` does. Temporal does so a little later. */
export async function deleteWorkflow(client: Client, workflowId: string) {
  const { runId } = await describeRun(client, workflowId);
  const workflowExecution = { workflowId, runId };
  await client.workflowService.deleteWorkflowExecution({ namespace: client.options.namespace, workflowExecution });
  return runId;
}

/** Every run's history, with its payloads as plain text, so that it can be searched for a secret. */
export async function historiesAsText(client: Client) {
  const texts: string[] = [];
  for (const { workflowId, runId } of await listRuns(client)) {
    const { events } = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    texts.push(`${workflowId} ${runId}`, ...(events ?? []).map((event) => JSON.stringify(decoded(event))));
  }
  return texts.join('\n');
}

function decoded(value: unknown): unknown {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  if (Array.isArray(value)) return value.map(decoded);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, decoded(field)]));
}
