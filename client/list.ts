import { isSelected, parseSelector, SELECTOR_FORMS, type Selector } from '../model/labels.js';
import type { Reason } from '../model/reasons.js';
import { ALL_KINDS, KINDS, parseRef, poolRef, type Kind } from '../model/ref.js';
import type { Phase, Status } from '../model/status.js';
import { isOutdatedBuild, type Listing } from '../protocol/listing.js';
import { quoted, SEARCH_ATTRIBUTES } from '../protocol/search-attributes.js';
import { WORKFLOWS } from '../protocol/workflows.js';
import { hasCode, MusterError } from './errors.js';
import { targetOf } from './refs.js';
import { findRun, lacksListing, listingIn, queryStatus, recordedStatus, type RunInfo } from './status.js';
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

/** A resource as Temporal has it on record. */
export interface Recorded {
  listed: Listed;
  run: RunInfo;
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
  const recorded = await listRecorded(temporal, options);
  return inOrder(await addLiveStatus(temporal, recorded, options.queryMembers ?? true));
}

/** Asks no workflow. `findMissed` is called after the list, for references that the list may have passed over. */
export async function listRecorded(
  temporal: Temporal,
  options: ListOptions,
  findMissed?: () => Promise<RunInfo[]>,
): Promise<Recorded[]> {
  const { cloud } = options;
  const selector = options.selector === undefined ? [] : requireSelector(options.selector);
  const found = await findRuns(temporal, `${scopeOf(options)} AND ExecutionStatus IN ('Running', 'Terminated')`);
  const runs = [...found, ...((await findMissed?.()) ?? [])].filter(
    (run) => cloud === undefined || run.typedSearchAttributes.get(SEARCH_ATTRIBUTES.cloud) === cloud,
  );
  // The index may show two runs of one workflow as open for a moment, and lists the newer first.
  const open = new Map(runs.toReversed().flatMap((run) => (run.closeTime ? [] : [[run.workflowId, run] as const])));
  const ended = new Set(runs.map((run) => run.workflowId).filter((ref) => !open.has(ref)));
  // A terminated run matters only if no later run has replaced it: its servers are then left with no owner.
  const latest = (await temporal.limit.map(ended, (ref) => findRun(temporal, ref))).flatMap((run) => run ?? []);
  const present = [...open.values(), ...latest.filter((run) => isPresent(run) && isInScope(run, options))];
  const pools = await poolListings(temporal, present);
  return present
    .map((run) => ({ run, listed: listedAsRecorded(run, pools) }))
    .filter(({ listed }) => isSelected(selector, listed.labels));
}

export function inOrder<T extends { ref: string }>(entries: T[]): T[] {
  const collator = new Intl.Collator('en', { numeric: true });
  return entries.sort((a, b) => collator.compare(a.ref, b.ref));
}

/** The references of all open resources, members and leases too. */
export async function openRefs(temporal: Temporal): Promise<string[]> {
  const types = ALL_KINDS.map((kind) => quoted(WORKFLOWS[kind].type));
  const runs = await findRuns(temporal, `WorkflowType IN (${types.join(', ')}) AND ExecutionStatus = 'Running'`);
  return [...new Set(runs.map(({ workflowId }) => workflowId))];
}

/** The part of a list's query that says which resources are meant, in whatever state. */
export function scopeOf({ kind, cloud, pool, members }: ListOptions): string {
  const types = (kind ? [kind] : KINDS).map((each) => quoted(WORKFLOWS[each].type));
  const isPool = `WorkflowType = ${quoted(WORKFLOWS.Pool.type)}`;
  return [
    `WorkflowType IN (${types.join(', ')})`,
    // On SQLite, Temporal matches nothing to a value that needs escaping, so such a name is compared afterwards.
    cloud !== undefined && /^[\w.@ -]+$/.test(cloud) && `${SEARCH_ATTRIBUTES.cloud.name} = ${quoted(cloud)}`,
    pool !== undefined && `${POOL} = ${quoted(pool)} AND WorkflowType = ${quoted(WORKFLOWS.Server.type)}`,
    pool === undefined && !members && `(${isPool} OR ${POOL} IS NULL)`,
  ]
    .filter(Boolean)
    .join(' AND ');
}

function isPresent({ status }: RunInfo): boolean {
  return status.name === 'RUNNING' || status.name === 'TERMINATED';
}

/** A later run of the same name may be in another cloud or pool than the run that the query matched. */
function isInScope({ type, typedSearchAttributes }: RunInfo, { cloud, pool, members }: ListOptions): boolean {
  if (cloud !== undefined && typedSearchAttributes.get(SEARCH_ATTRIBUTES.cloud) !== cloud) return false;
  const memberOf = type === WORKFLOWS.Server.type ? typedSearchAttributes.get(SEARCH_ATTRIBUTES.pool) : undefined;
  return memberOf === pool || (pool === undefined && members === true);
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
  const listed: Listed = { ...recordedStatus(targetOf(run.workflowId), run), reason, live: false };
  const [pool, build] = [listed.pool === undefined ? undefined : pools.get(listed.pool), listingIn(run)?.build];
  if (pool?.labels) listed.labels = pool.labels;
  if (build && pool?.build && isOutdatedBuild(build, pool.build)) listed.outdated = true;
  if (!run.closeTime) return listed;
  // Nothing has watched the server since, so its addresses may be another's by now.
  const { addresses: _addresses, keptUntil: _keptUntil, deleting: _deleting, problem: _problem, ...lasting } = listed;
  return { ...lasting, phase: 'Terminated', reason: undefined };
}

async function addLiveStatus(temporal: Temporal, recorded: Recorded[], queryMembers: boolean): Promise<Listed[]> {
  const priority = ({ listed: { kind, reason } }: Recorded): number => (kind === 'Pool' ? 2 : reason ? 1 : 0);
  const asked = recorded
    .filter(({ listed, run }) => !run.closeTime && (queryMembers || listed.pool === undefined))
    .sort((a, b) => priority(b) - priority(a))
    .filter(({ run }, index) => index < MAX_QUERIED || lacksListing(run));
  const live = new Map<string, Listed>();
  let workerAnswers = true;
  await temporal.limit.map(asked, async ({ listed: { ref, labels, pool, outdated } }) => {
    const target = targetOf(ref);
    if (!workerAnswers || !(await temporal.hasWorker(target.taskQueue))) return;
    try {
      const status = await queryStatus(temporal, target);
      const ofPool = { ...(labels && pool && { labels }), ...(outdated && { outdated }) };
      live.set(ref, { ...status, ...ofPool, reason: status.problem?.reason, live: true });
    } catch (error) {
      if (hasCode(error, 'NoWorker')) workerAnswers = false;
      // One workflow that cannot answer must not hide the others.
      else if (!hasCode(error, 'TemporalError', 'NotFound')) throw error;
    }
  });
  return recorded.map(({ listed }) => live.get(listed.ref) ?? listed);
}
