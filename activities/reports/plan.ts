// For `muster plan`: gathers the facts that the plan is worked out from. Changes nothing.
import pLimit from 'p-limit';
import type { Consent } from '../../model/consent.js';
import { resolvePolicy } from '../../model/policy.js';
import { entriesOf, type Amounts, type Dimension } from '../../model/quota.js';
import { endsAttempt, type Cause } from '../../model/reasons.js';
import { refOf } from '../../model/ref.js';
import type { PlanItem } from '../../model/reports.js';
import { capacityOf } from '../../model/scaling.js';
import type { HostSpec, PoolSpec, ServerSpec, ServerTemplate, Spec } from '../../model/spec.js';
import { resourceKindsOf } from '../../model/template.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { Deployment, NodeObservation } from '../../protocol/host.js';
import { previewQuery, specQuery, statusQuery, type Preview } from '../../protocol/messages.js';
import type { Pin } from '../../protocol/pin.js';
import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import { quoted } from '../../protocol/search-attributes.js';
import type { StampedResource } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { discoverInCloud } from '../discovery/find-stamped.js';
import { checkHost } from '../host/configure.js';
import { readEarlierHostRun } from '../host/earlier-run.js';
import { findHostNode } from '../host/observe.js';
import { openIronic } from '../host/pin.js';
import { readQuotaSnapshot, type QuotaSnapshot } from '../quota/snapshot.js';
import { doubtfulLimits, enforcedUsage } from '../quota/usage.js';
import { checkImport } from '../server/import.js';
import { findAndCheck } from '../server/steps/resolve-names.js';
import { classify, Failure } from '../support/failures.js';
import { resolutionOf, resolveTemplate, type FoundParts, type Resolution } from '../template/resolve.js';
import { findWarnings } from '../template/warnings.js';
import { describeRun, listMemberRuns, listRuns, TERMINATED, type Run } from '../temporal/runs.js';
import { gatherPartFacts, warnOfStrangers, type PartFacts } from './plan-parts.js';

const SPECS_AT_ONCE = 10;
const DRIFTED_SHOWN = 5;
const NO_DRAIN_WARNING =
  'The existing servers would be replaced without a drain, as an outdated server takes no new registry. ' +
  'Add register.kubernetes in an apply of its own first.';

export type HostFacts = NodeObservation & { deployed?: Deployment };

export interface SpecFacts {
  /** Absent if the spec has no open workflow. */
  preview?: Preview;
  pin?: Pin;
  /** Absent for a host, or if a name could not be resolved. */
  resolution?: Resolution;
  /** The template fingerprint of each server that an apply would pick up from an earlier run. */
  found?: string[];
  /** Examples of what has the spec's name in its stamp but another owner, and would block an apply. */
  foreign?: StampedResource[];
  /** The quota that each server of the applied spec takes, if that spec has another template. */
  formerAmounts?: Amounts;
  /** Set if the spec has a server group with a limit. `hasFormer`: the servers of the applied spec are in it too. */
  serverGroup?: { id: string; name: string; free: number; hasFormer: boolean };
  parts?: PartFacts;
  /** The server in `found` would be imported. */
  imports?: true;
  warnings?: string[];
  /** The warnings of servers that have its names, which count only if something is built. */
  strangers?: string[];
  drift?: PlanItem['drift'];
  host?: HostFacts;
  problem?: Cause;
}

export interface PlanFacts {
  /** In the order of the specs. */
  specs: SpecFacts[];
  /** The quota of each scope. */
  rooms: Record<string, (QuotaSnapshot & { doubtful?: Dimension[] }) | { problem: Cause }>;
}

export async function gatherPlanFacts(context: ActivityContext, specs: Spec[], consent: Consent): Promise<PlanFacts> {
  const facts = await pLimit(SPECS_AT_ONCE).map(specs, (spec) => gatherSpecFacts(context, spec, consent));
  const pins = new Map(facts.flatMap(({ pin, resolution }) => (pin && resolution ? [[pin.scope, pin] as const] : [])));
  const rooms: PlanFacts['rooms'] = {};
  for (const [scope, pin] of pins) {
    const choices = facts.flatMap((each) => (each.pin?.scope === scope && each.resolution?.plan.choices) || []);
    const dimensions = choices.flatMap(({ amounts }) => entriesOf(amounts).map(([dimension]) => dimension));
    rooms[scope] = await readQuotaSnapshot(context, pin, dimensions).then(
      // `reserved` already sums up the granted holds, of which there may be thousands.
      (snapshot) => ({
        ...snapshot,
        holds: snapshot.holds.filter(({ granted }) => !granted),
        usage: enforcedUsage(snapshot.usage),
        doubtful: doubtfulLimits(snapshot.usage),
      }),
      (error: unknown) => ({ problem: classify(error) }),
    );
  }
  return { specs: facts, rooms };
}

async function gatherSpecFacts(context: ActivityContext, spec: Spec, consent: Consent): Promise<SpecFacts> {
  const ref = refOf(spec);
  const run = await describeRun(context.client, ref);
  const open = run?.state === 'open' ? run : undefined;
  const preview = open && (await context.client.workflow.getHandle(ref).query(previewQuery, { spec, ...consent }));
  const facts: SpecFacts = { preview };
  if (preview?.refusal) return facts;
  try {
    if (spec.kind === 'Host') facts.host = await gatherHostFacts(context, spec, consent);
    else await gatherServerFacts(context, spec, consent, open, facts);
  } catch (error) {
    facts.problem = classify(error);
  }
  return facts;
}

async function gatherHostFacts(context: ActivityContext, spec: HostSpec, { adopt }: Consent): Promise<HostFacts> {
  const { pin, uuid, deployed } = await readEarlierHostRun(context, spec.cloud, refOf(spec));
  const cloud = await openIronic(context, pin);
  await checkHost(context, cloud, spec, !deployed && !spec.externallyProvisioned);
  const { node, conflict } = await findHostNode(context, cloud, { pin, spec, uuid, adopt });
  return { node, conflict, deployed };
}

/** For a server or a pool. Fills in `facts` as it goes, so that a failure keeps what was learned before it. */
async function gatherServerFacts(
  context: ActivityContext,
  spec: ServerSpec | PoolSpec,
  { adopt, replace }: Consent,
  run: Run | undefined,
  facts: SpecFacts,
): Promise<void> {
  const pin = (facts.pin = run?.memo.pin ?? (await context.pinProject(spec.cloud)));
  let serverId = run?.memo.owns?.ids.server ?? undefined;
  if (!facts.preview?.standing) {
    const request = { cloud: spec.cloud, pin, name: spec.name, kinds: resourceKindsOf(spec.server) };
    const { own, foreign } = await discoverInCloud(context, spec.kind, request, () => terminatedRunsOf(context, spec));
    const servers = (adopt ? [...own, ...foreign] : own).filter(({ kind, deleting }) => kind === 'server' && !deleting);
    facts.found = [...new Map(servers.map(({ stamp }) => [stamp.server, stamp.template ?? ''])).values()];
    facts.foreign = adopt ? [] : foreign.slice(0, 2);
    serverId = servers[0]?.id;
    if (spec.kind === 'Server' && spec.existing && !own.some(({ kind, deleting }) => kind === 'server' && !deleting)) {
      Object.assign(facts, { imports: true, found: [templateFingerprint(spec.server)], foreign: [] });
      const owner = { installation: pin.installation, server: spec.name };
      await checkImport(await context.open(pin), { pin, id: spec.existing, owner, template: spec.server, adopt });
      return;
    }
  }
  const server = spec.kind === 'Server' && { name: spec.name, serverId };
  const { outdated, drifted = [] } = facts.preview?.standing ?? {};
  facts.drift = await readDrift(context, drifted.slice(0, DRIFTED_SHOWN));
  const found = await findAndCheck(context, { pin, template: spec.server, adopt, ...server }).catch(
    (error: unknown) => {
      // An imported server has often outlived its image or its flavor.
      const stays =
        spec.kind === 'Server' &&
        spec.existing &&
        serverId &&
        !outdated &&
        !facts.found?.some((each) => each !== templateFingerprint(spec.server));
      if (!stays || !(error instanceof Failure) || !endsAttempt(error.cause)) throw error;
      facts.warnings = [`It could not be built again from this spec: ${error.message}`];
    },
  );
  if (!found) return;
  facts.resolution = withFlavorSizes(resolutionOf(spec.server, found), found);
  const applied = outdated ? await readAppliedTemplate(context, spec) : undefined;
  const former = applied && (await resolveFormer(context, pin, applied, spec.server));
  facts.formerAmounts = former?.choices[0].amounts;

  const cloud = await context.open(pin);
  facts.warnings = await findWarnings(cloud, spec.server, found);
  if (applied && !applied.register?.kubernetes && spec.server.register?.kubernetes)
    facts.warnings.push(NO_DRAIN_WARNING);
  const { placed = facts.found?.length ?? 0 } = facts.preview?.standing ?? {};
  const size = spec.kind === 'Pool' ? capacityOf(spec) : 1;
  if (placed < size || replace)
    facts.strangers = await warnOfStrangers(cloud, spec, replace ? resolvePolicy(spec.policy).maxSurge : 0);
  if (placed < size || replace || outdated || spec.kind === 'Pool')
    facts.parts = await gatherPartFacts(context, pin, spec, { adopt });
  const { serverGroup: group } = found;
  const limit = group ? (await cloud.compute.sizeLimits()).serverGroupMembers : null;
  if (!group || limit === null) return;
  const hasFormer = !former || former.serverGroupId === group.id;
  facts.serverGroup = { id: group.id, name: group.name, free: limit - group.memberCount, hasFormer };
}

function withFlavorSizes({ plan, names }: Resolution, { flavors }: FoundParts): Resolution {
  const sized = names.map((entry): PlanItem['resolved'][number] => {
    const flavor = flavors.find(({ id }) => entry.key === 'flavor' && id === entry.id);
    return flavor ? { ...entry, size: { cores: flavor.cores, ramMb: flavor.ramMb } } : entry;
  });
  return { plan, names: sized };
}

async function readDrift({ client }: ActivityContext, refs: string[]): Promise<PlanItem['drift']> {
  const statuses = await Promise.all(refs.map((ref) => client.workflow.getHandle(ref).query(statusQuery)));
  return statuses.flatMap(({ ref, drift = [] }) => drift.map((each) => ({ ref, ...each })));
}

function terminatedRunsOf({ client }: ActivityContext, spec: ServerSpec | PoolSpec): Promise<Run[]> {
  if (spec.kind === 'Pool') return listMemberRuns(client, spec.name, TERMINATED);
  return listRuns(client, `WorkflowId = ${quoted(refOf(spec))}`, TERMINATED);
}

async function readAppliedTemplate({ client }: ActivityContext, spec: Spec): Promise<ServerTemplate | undefined> {
  const applied = await client.workflow.getHandle(refOf(spec)).query(specQuery);
  return applied.kind === 'Host' ? undefined : applied.server;
}

async function resolveFormer(
  context: ActivityContext,
  pin: Pin,
  former: ServerTemplate,
  wanted: ServerTemplate,
): Promise<ResolvedTemplate | undefined> {
  if (templateFingerprint(former) === templateFingerprint(wanted)) return undefined;
  try {
    // The old image is often gone by now, and takes no quota.
    const template = { ...former, image: wanted.image };
    return (await resolveTemplate(await context.open(pin), template)).plan;
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}
