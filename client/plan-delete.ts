// What a delete would destroy. A delete needs no worker, so this needs none either, and then tells less.
import { deletableVolumesOf } from '../model/parts.js';
import type { Deletion, Destruction, PlanItem } from '../model/reports.js';
import type { HostSpec, Spec } from '../model/spec.js';
import type { Part, Status } from '../model/status.js';
import { UNUSED_STATES } from '../protocol/host.js';
import { destructionOfServer, joinDestructions, MAX_GOING_LISTED } from '../protocol/losses.js';
import type { Memo } from '../protocol/memo.js';
import { quoted, SEARCH_ATTRIBUTES } from '../protocol/search-attributes.js';
import { WORKFLOWS } from '../protocol/workflows.js';
import { objectToDelete } from './delete.js';
import { hasCode, MusterError } from './errors.js';
import { findRuns } from './list.js';
import { targetOf, type Target } from './refs.js';
import { runReport } from './reports.js';
import { readSpec } from './revisions.js';
import { findRun, queryStatus, recordedStatus, type RunInfo } from './status.js';
import type { Temporal } from './temporal.js';

export interface DeleteOptions {
  keep?: boolean;
  force?: boolean;
}

type ReadLive = (target: Target) => Promise<[Spec, Status] | undefined>;
type Outlook = Destruction & Pick<Deletion, 'notes'>;

/** A delete does not undeploy a node in these states. A node in any other may be deployed by the time that it goes. */
const NOT_DEPLOYED = [...UNUSED_STATES, 'verifying', 'inspecting', 'inspect wait', 'inspect failed', 'clean failed'];
const NO_SPEC = 'No worker answered, so its spec could not be read.';

export function planDeletes(temporal: Temporal, targets: Target[], options: DeleteOptions): Promise<Deletion[]> {
  const readLive = liveReader(temporal);
  return temporal.limit.map(targets, (target) => planDelete(temporal, readLive, target, options));
}

async function planDelete(
  temporal: Temporal,
  readLive: ReadLive,
  target: Target,
  options: DeleteOptions,
): Promise<Deletion> {
  const { ref, kind } = target;
  const run = await findRun(temporal, ref);
  if (run && kind === 'Lease') return { ref, action: 'delete', notes: ['It would be released.'] };
  if (!run || run.closeTime) return { ref, action: 'none', notes: [describeAbsence(run)] };
  const recorded = recordedStatus(target, run);
  const cloud = recorded.cloud || undefined;
  const refusal = await objectToDelete(temporal, target);
  if (refusal) return { ref, action: 'refused', cloud, notes: [refusal] };

  const [spec, status = recorded] = (await readLive(target)) ?? [];
  const notes = describeLeases(status, options);
  if (options.keep) return { ref, action: 'delete', cloud, notes };
  const outlook =
    kind === 'Host'
      ? await outlookOfHost(temporal, status, spec as HostSpec | undefined)
      : kind === 'Pool'
        ? await outlookOfPool(temporal, readLive, status, spec)
        : outlookOfServer(status, run, spec);
  return { ref, action: 'delete', cloud, ...outlook, notes: [...outlook.notes, ...notes] };
}

function describeAbsence(run: RunInfo | undefined): string {
  return run?.status.name === 'TERMINATED'
    ? 'Its workflow was terminated, so nothing can delete it. Apply its spec to pick it up, or see muster orphans.'
    : 'It does not exist.';
}

/** A worker that has died stays listed for a while, and is waited for only once. */
function liveReader(temporal: Temporal): ReadLive {
  let workerAnswers = true;
  return async (target) => {
    if (!workerAnswers || !(await temporal.hasWorker(target.taskQueue))) return undefined;
    try {
      return await Promise.all([readSpec(temporal, target), queryStatus(temporal, target)]);
    } catch (error) {
      if (hasCode(error, 'NoWorker')) workerAnswers = false;
      // People need to delete a workflow that cannot answer, too.
      else if (!hasCode(error, 'TemporalError')) throw error;
      return undefined;
    }
  };
}

function describeLeases({ replicas, lease }: Status, { keep, force }: DeleteOptions): string[] {
  const fate = keep || force ? 'Their leases end now.' : 'The delete waits for their leases.';
  return replicas?.leased ? [`${replicas.leased} are leased. ${fate}`] : lease ? [`${lease} holds it.`] : [];
}

function outlookOfServer(status: Status, run: RunInfo, spec: Spec | undefined): Outlook {
  const { ref, pool, parts = [], serverId } = status;
  const record = { ...status, owns: (run.memo as Memo | undefined)?.owns };
  if (pool) {
    const destruction = destructionOfServer({ ref, action: 'replace' }, record, []);
    return { ...joinDestructions([destruction]), notes: [`pool/${pool} will replace it.`] };
  }
  const destruction = destructionOfServer({ ref, action: 'delete' }, record, doomedAmong(parts, spec));
  return { ...joinDestructions(serverId || parts.length > 0 ? [destruction] : []), notes: doubtOfVolumes(parts, spec) };
}

async function outlookOfPool(
  temporal: Temporal,
  readLive: ReadLive,
  { name, replicas }: Status,
  spec: Spec | undefined,
): Promise<Outlook> {
  const isMember = `${SEARCH_ATTRIBUTES.pool.name} = ${quoted(name)} AND WorkflowType = ${quoted(WORKFLOWS.Server.type)}`;
  const runs = await findRuns(temporal, `${isMember} AND ExecutionStatus = 'Running'`).catch((error: unknown) => {
    // A delete does not need Temporal's index.
    if (replicas && error instanceof MusterError) return [];
    throw error;
  });
  const collator = new Intl.Collator('en', { numeric: true });
  const first = runs.sort((a, b) => collator.compare(a.workflowId, b.workflowId)).slice(0, MAX_GOING_LISTED);
  // The index may lag behind a member's addresses, and a member of an earlier release has none in its memo.
  const records = await Promise.all(
    first.map(async (listed) => {
      const target = targetOf(listed.workflowId);
      const run = (await findRun(temporal, target.ref)) ?? listed;
      const recorded = recordedStatus(target, run);
      const live = spec && !recorded.serverId ? await readLive(target) : undefined;
      return { ...(live?.[1] ?? recorded), owns: (run.memo as Memo | undefined)?.owns };
    }),
  );
  const each = records.map((record) =>
    destructionOfServer({ ref: record.ref, action: 'delete' }, record, doomedAmong(record.parts ?? [], spec)),
  );
  const { ready = 0, building = 0, degraded = 0 } = replicas ?? {};
  const deletable = spec?.kind === 'Pool' ? deletableVolumesOf(spec.server) : [];
  const notes = [
    ...deletable.map((volume) => `Every member's data volume ${volume} has onDelete: delete, and goes too.`),
    ...doubtOfVolumes(
      records.flatMap(({ parts = [] }) => parts),
      spec,
    ),
  ];
  return { ...joinDestructions(each, Math.max(runs.length, ready + building + degraded)), notes };
}

/** Without the spec, a data volume counts as lost: the worse of the two. */
function doomedAmong(parts: Part[], spec: Spec | undefined): Part[] {
  const deletable = spec && spec.kind !== 'Host' ? deletableVolumesOf(spec.server) : undefined;
  return parts.filter(({ kind, name, named }) => !named && (kind !== 'volume' || (deletable?.includes(name) ?? true)));
}

function doubtOfVolumes(parts: Part[], spec: Spec | undefined): string[] {
  const isInDoubt = !spec && parts.some(({ kind, named }) => kind === 'volume' && !named);
  return isInDoubt ? [`${NO_SPEC} A data volume is kept after all, unless it has onDelete: delete.`] : [];
}

/** By the rules of `decideRemoval` in workflows/host/decide.ts. */
async function outlookOfHost(temporal: Temporal, status: Status, spec: HostSpec | undefined): Promise<Outlook> {
  const { ref, provisionState: state } = status;
  const disks = [{ ref, kind: 'hostDisks' as const }];
  const isUndeployed = state === undefined ? spec !== undefined : NOT_DEPLOYED.includes(state);
  if (isUndeployed) return { notes: ['It is not deployed, so its disks stay as they are.'] };
  if (!spec)
    return {
      lost: disks,
      notes: [`${NO_SPEC} Its disks will be erased if it has erase: true and Muster deployed it.`],
    };
  const mayErase = spec.erase && !spec.externallyProvisioned;
  const item = mayErase ? await planOfHost(temporal, spec) : undefined;
  if (!mayErase || item?.adoptOnly) return { kept: disks, notes: ['The machine keeps running, and is not erased.'] };
  if (item?.skipsCleaning)
    return {
      kept: disks,
      notes: ['It will be undeployed. Automated cleaning is off for its node, so its data stays.'],
    };
  return {
    lost: disks,
    notes: ['It will be undeployed, and its disks will be erased, unless the conductor has automated cleaning off.'],
  };
}

/** Only the node says whether a delete erases it. In doubt, the host counts as one that is erased. */
async function planOfHost(temporal: Temporal, spec: HostSpec): Promise<PlanItem | undefined> {
  try {
    return (await runReport(temporal, 'reportPlan', { specs: [spec] })).items[0];
  } catch (error) {
    if (error instanceof MusterError) return undefined;
    throw error;
  }
}
