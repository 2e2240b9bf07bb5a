import { isSelected, parseSelector, SELECTOR_FORMS, type Selector } from '../model/labels.js';
import type { Reason } from '../model/reasons.js';
import { ALL_KINDS, KINDS, parseRef, poolRef, type Kind } from '../model/ref.js';
import type { Phase, Status } from '../model/status.js';
import { isOutdatedBuild, type Listing } from '../protocol/listing.js';
import { quoted, SEARCH_ATTRIBUTES } from '../protocol/search-attributes.js';
import { WORKFLOWS } from '../protocol/workflows.js';
import { hasCode, MusterError } from './errors.js';
import { targetOf } from './refs.js';
import { describeRun, findRun, listingIn, queryStatus, recordedStatus, type RunInfo } from './status.js';
import type { Temporal } from './temporal.js';

export interface ListOptions {
  kind?: Kind;
  cloud?: string;
  /** Only the members of the pool with this name. */
  pool?: string;
  /** The members of all pools too. */
  members?: boolean;
  /** Only what has these labels, such as `env=prod,team!=web`. A member has its pool's labels. */
  selector?: string;
  /** With false, members are given as Temporal has them on record, which is all but `step`, `failures` and `drift`. */
  queryMembers?: boolean;
}

export interface Listed extends Omit<Status, 'phase'> {
  phase: Phase | 'Terminated';
  reason?: Reason;
  /** A member that was built from an earlier template or image than its pool's. */
  outdated?: true;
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
    for await (const run of client.workflow.list({ query, pageSize: 1000 }))
      if (parseRef(run.workflowId)) runs.push(run);
    return runs;
  }, LIST_DEADLINE_MS);
}

export async function listResources(temporal: Temporal, options: ListOptions): Promise<Listed[]> {
  const { cloud, queryMembers = true } = options;
  const selector = options.selector === undefined ? [] : requireSelector(options.selector);
  const runs = (await findRuns(temporal, queryFor(options))).filter(
    (run) => cloud === undefined || run.typedSearchAttributes.get(SEARCH_ATTRIBUTES.cloud) === cloud,
  );
  const open = new Map(runs.filter((run) => !run.closeTime).map((run) => [run.workflowId, run]));
  const ended = new Set(runs.map((run) => run.workflowId).filter((ref) => !open.has(ref)));
  // A terminated run matters only if no later run has replaced it: its servers are then left with no owner.
  const latest = await temporal.limit.map(ended, (ref) => describeRun(temporal, ref));
  const terminated = latest.filter((run) => run.status.name === 'TERMINATED');
  const pools = await poolListings(temporal, [...open.values(), ...terminated]);
  const selected = (all: RunInfo[]): Listed[] =>
    all.map((run) => listedAsRecorded(run, pools)).filter(({ labels }) => isSelected(selector, labels));
  const listed = [
    ...(await addLiveStatus(temporal, selected([...open.values()]), queryMembers)),
    ...selected(terminated).map((each): Listed => ({
      ...each,
      phase: 'Terminated',
      reason: undefined,
      problem: undefined,
    })),
  ];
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

export function requireSelector(text: string): Selector {
  const selector = parseSelector(text);
  if (selector) return selector;
  throw new MusterError('InvalidArgument', `${JSON.stringify(text)} is not a selector.`, SELECTOR_FORMS);
}

/** By name, for the pool of each member among the runs. */
async function poolListings(temporal: Temporal, runs: RunInfo[]): Promise<Map<string, Listing | undefined>> {
  const byRef = new Map(runs.map((run) => [run.workflowId, run]));
  const names = new Set(runs.flatMap((run) => run.typedSearchAttributes.get(SEARCH_ATTRIBUTES.pool) ?? []));
  const listingOf = async (ref: string): Promise<Listing | undefined> =>
    listingIn(byRef.get(ref) ?? (await findRun(temporal, ref)));
  return new Map(await temporal.limit.map(names, async (name) => [name, await listingOf(poolRef(name))] as const));
}

function listedAsRecorded(run: RunInfo, pools: Map<string, Listing | undefined>): Listed {
  const reason = run.typedSearchAttributes.get(SEARCH_ATTRIBUTES.reason) as Reason | undefined;
  const listed = { ...recordedStatus(targetOf(run.workflowId), run), reason, live: false };
  const [pool, build] = [listed.pool === undefined ? undefined : pools.get(listed.pool), listingIn(run)?.build];
  if (!pool) return listed;
  const isOutdated = build && pool.build && isOutdatedBuild(build, pool.build);
  return { ...listed, ...(pool.labels && { labels: pool.labels }), ...(isOutdated && { outdated: true }) };
}

async function addLiveStatus(temporal: Temporal, entries: Listed[], queryMembers: boolean): Promise<Listed[]> {
  const priority = ({ kind, reason, pool }: Listed): number =>
    pool && !queryMembers ? -1 : kind === 'Pool' ? 2 : reason ? 1 : 0;
  let workerAnswers = true;
  return temporal.limit.map(
    entries.sort((a, b) => priority(b) - priority(a)),
    async (entry, index) => {
      const target = targetOf(entry.ref);
      if (
        priority(entry) < 0 ||
        index >= MAX_QUERIED ||
        !workerAnswers ||
        !(await temporal.hasWorker(target.taskQueue))
      )
        return entry;
      try {
        const status = await queryStatus(temporal, target);
        const { labels, outdated } = entry;
        return {
          ...(labels && entry.pool && { labels }),
          ...(outdated && { outdated }),
          ...status,
          reason: status.problem?.reason,
          live: true,
        };
      } catch (error) {
        if (hasCode(error, 'NoWorker')) workerAnswers = false;
        // One workflow that cannot answer must not hide the others.
        else if (!hasCode(error, 'TemporalError', 'NotFound')) throw error;
        return entry;
      }
    },
  );
}
