import type { Reason } from '../model/reasons.js';
import { ALL_KINDS, KINDS, parseRef, type Kind } from '../model/ref.js';
import type { Phase, Status } from '../model/status.js';
import { quoted, SEARCH_ATTRIBUTES } from '../protocol/search-attributes.js';
import { WORKFLOWS } from '../protocol/workflows.js';
import { hasCode } from './errors.js';
import { targetOf } from './refs.js';
import { describeRun, queryStatus, recordedStatus, type RunInfo } from './status.js';
import type { Temporal } from './temporal.js';

export interface ListOptions {
  kind?: Kind;
  cloud?: string;
  /** Only the members of the pool with this name. */
  pool?: string;
  /** The members of all pools too. */
  members?: boolean;
}

export interface Listed extends Omit<Status, 'phase'> {
  phase: Phase | 'Terminated';
  reason?: Reason;
  /** False if no worker was asked or answered: then there is only what Temporal has on record. */
  live: boolean;
}

/** Each query may make a worker replay a history, so the rest of a huge list shows only what Temporal has on record. */
const MAX_QUERIED = 200;
const LIST_DEADLINE_MS = 60_000;
const POOL = SEARCH_ATTRIBUTES.pool.name;

export const STANDALONE_SERVERS = `WorkflowType = ${quoted(WORKFLOWS.Server.type)} AND ${POOL} IS NULL`;

export function findRuns(temporal: Temporal, query: string): Promise<RunInfo[]> {
  return temporal.call(async (client) => {
    const runs: RunInfo[] = [];
    for await (const run of client.workflow.list({ query })) if (parseRef(run.workflowId)) runs.push(run);
    return runs;
  }, LIST_DEADLINE_MS);
}

export async function listResources(temporal: Temporal, options: ListOptions): Promise<Listed[]> {
  const { cloud } = options;
  const runs = (await findRuns(temporal, queryFor(options))).filter(
    (run) => cloud === undefined || run.typedSearchAttributes.get(SEARCH_ATTRIBUTES.cloud) === cloud,
  );
  const open = new Map(runs.filter((run) => !run.closeTime).map((run) => [run.workflowId, run]));
  const ended = new Set(runs.map((run) => run.workflowId).filter((ref) => !open.has(ref)));
  // A terminated run matters only if no later run has replaced it: its servers are then left with no owner.
  const latest = await temporal.limit.map(ended, (ref) => describeRun(temporal, ref));
  const terminated = latest
    .filter((run) => run.status.name === 'TERMINATED')
    .map((run): Listed => ({ ...listedAsRecorded(run), phase: 'Terminated', reason: undefined }));
  const listed = [...(await addLiveStatus(temporal, [...open.values()].map(listedAsRecorded))), ...terminated];
  const collator = new Intl.Collator('en', { numeric: true });
  return listed.sort((a, b) => collator.compare(a.ref, b.ref));
}

/** The references of all open resources, members and leases too. */
export async function openRefs(temporal: Temporal): Promise<string[]> {
  const types = ALL_KINDS.map((kind) => quoted(WORKFLOWS[kind].type));
  const runs = await findRuns(temporal, `WorkflowType IN (${types.join(', ')}) AND ExecutionStatus = 'Running'`);
  return [...new Set(runs.map(({ workflowId }) => workflowId))];
}

function queryFor({ kind, cloud, pool, members }: ListOptions): string {
  const types = (kind ? [kind] : KINDS).map((each) => quoted(WORKFLOWS[each].type));
  const isPool = `WorkflowType = ${quoted(WORKFLOWS.Pool.type)}`;
  return [
    `WorkflowType IN (${types.join(', ')})`,
    `ExecutionStatus IN ('Running', 'Terminated')`,
    // On SQLite, Temporal matches nothing to a value that needs escaping, so such a name is compared afterwards.
    cloud !== undefined && /^[\w.@ -]+$/.test(cloud) && `${SEARCH_ATTRIBUTES.cloud.name} = ${quoted(cloud)}`,
    pool !== undefined && `${POOL} = ${quoted(pool)} AND WorkflowType = ${quoted(WORKFLOWS.Server.type)}`,
    pool === undefined && !members && `(${isPool} OR ${POOL} IS NULL)`,
  ]
    .filter(Boolean)
    .join(' AND ');
}

function listedAsRecorded(run: RunInfo): Listed {
  const reason = run.typedSearchAttributes.get(SEARCH_ATTRIBUTES.reason) as Reason | undefined;
  return { ...recordedStatus(targetOf(run.workflowId), run), reason, live: false };
}

async function addLiveStatus(temporal: Temporal, entries: Listed[]): Promise<Listed[]> {
  const priority = ({ kind, reason }: Listed): number => (kind === 'Pool' ? 2 : reason ? 1 : 0);
  let workerAnswers = true;
  return temporal.limit.map(
    entries.sort((a, b) => priority(b) - priority(a)),
    async (entry, index) => {
      const target = targetOf(entry.ref);
      if (index >= MAX_QUERIED || !workerAnswers || !(await temporal.hasWorker(target.taskQueue))) return entry;
      try {
        const status = await queryStatus(temporal, target);
        return { ...status, reason: status.problem?.reason, live: true };
      } catch (error) {
        if (hasCode(error, 'NoWorker')) workerAnswers = false;
        // One workflow that cannot answer must not hide the others.
        else if (!hasCode(error, 'TemporalError', 'NotFound')) throw error;
        return entry;
      }
    },
  );
}
