// For `muster plan`: the facts about the spec of a server or a pool.
import type { Consent } from '../../model/consent.js';
import { resolvePolicy } from '../../model/policy.js';
import { endsAttempt } from '../../model/reasons.js';
import { refOf } from '../../model/ref.js';
import type { PlanItem } from '../../model/reports.js';
import { capacityOf } from '../../model/scaling.js';
import type { PoolSpec, ServerSpec, ServerTemplate, Spec } from '../../model/spec.js';
import type { Cloud, ServerGroup } from '../../openstack/index.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { specQuery, statusQuery } from '../../protocol/messages.js';
import type { Pin } from '../../protocol/pin.js';
import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import type { ActivityContext } from '../context.js';
import { findAndCheck } from '../server/steps/resolve-names.js';
import { Failure } from '../support/failures.js';
import { resolutionOf, resolveTemplate, type FoundParts, type Resolution } from '../template/resolve.js';
import { findWarnings } from '../template/warnings.js';
import type { Run } from '../temporal/runs.js';
import { previewDiscovery } from './plan-discovery.js';
import type { SpecFacts } from './plan-facts.js';
import { gatherPartFacts } from './plan-parts.js';
import { warnOfStrangers } from './plan-strangers.js';

const DRIFTED_SHOWN = 5;
const NO_DRAIN_WARNING =
  'The existing servers would be replaced without a drain, as an outdated server takes no new registry. ' +
  'Add register.kubernetes in an apply of its own first.';

/** Fills in `facts` as it goes, so that a failure keeps what was learned before it. */
export async function gatherServerFacts(
  context: ActivityContext,
  spec: ServerSpec | PoolSpec,
  consent: Consent,
  run: Run | undefined,
  facts: SpecFacts,
): Promise<void> {
  const pin = (facts.pin = run?.memo.pin ?? (await context.pinProject(spec.cloud)));
  const standing = facts.preview?.standing;
  const { serverId, ...discovered } = standing
    ? { serverId: run?.memo.owns?.ids.server ?? undefined }
    : await previewDiscovery(context, pin, spec, consent);
  Object.assign(facts, discovered);
  if (facts.importRefused) return;
  facts.drift = await readDrift(context, standing?.drifted?.slice(0, DRIFTED_SHOWN) ?? []);

  let found: FoundParts;
  try {
    const server = spec.kind === 'Server' && { name: spec.name, serverId };
    found = await findAndCheck(context, { pin, template: spec.server, adopt: consent.adopt, ...server });
  } catch (error) {
    // An imported server has often outlived its image or its flavor.
    const isHarmless = serverId && keepsImportedServer(spec, facts);
    if (!(isHarmless && error instanceof Failure && endsAttempt(error.cause))) throw error;
    facts.warnings = [`It could not be built again from this spec: ${error.message}`];
    return;
  }
  facts.resolution = withFlavorSizes(resolutionOf(spec.server, found), found);
  if (!facts.imports) await gatherBuildFacts(context, { pin, spec, consent, found }, facts);
}

function keepsImportedServer(spec: ServerSpec | PoolSpec, { preview, found = [] }: SpecFacts): boolean {
  const isCurrent = !preview?.standing?.outdated && found.every((each) => each === templateFingerprint(spec.server));
  return spec.kind === 'Server' && spec.existing !== undefined && isCurrent;
}

/** What bears on the servers that an apply would build. */
async function gatherBuildFacts(
  context: ActivityContext,
  { pin, spec, consent, found }: { pin: Pin; spec: ServerSpec | PoolSpec; consent: Consent; found: FoundParts },
  facts: SpecFacts,
): Promise<void> {
  const { outdated, placed = facts.found?.length ?? 0 } = facts.preview?.standing ?? {};
  const applied = outdated ? await readAppliedTemplate(context, spec) : undefined;
  const former = applied && (await resolveFormer(context, pin, applied, spec.server));
  facts.formerAmounts = former?.choices[0].amounts;

  const cloud = await context.open(pin);
  facts.warnings = await findWarnings(cloud, spec.server, found);
  if (applied && !applied.register?.kubernetes && spec.server.register?.kubernetes)
    facts.warnings.push(NO_DRAIN_WARNING);

  const mayBuild = consent.replace === true || placed < (spec.kind === 'Pool' ? capacityOf(spec) : 1);
  const extraSlots = consent.replace ? resolvePolicy(spec.policy).maxSurge : 0;
  if (mayBuild) facts.strangers = await warnOfStrangers(cloud, spec, extraSlots);
  if (mayBuild || outdated || spec.kind === 'Pool') facts.parts = await gatherPartFacts(context, pin, spec, consent);
  facts.serverGroup = found.serverGroup && (await roomIn(cloud, found.serverGroup, former));
}

async function roomIn(
  cloud: Cloud,
  { id, name, memberCount }: ServerGroup,
  former: ResolvedTemplate | undefined,
): Promise<SpecFacts['serverGroup']> {
  const limit = (await cloud.compute.sizeLimits()).serverGroupMembers;
  if (limit === null) return undefined;
  return { id, name, free: limit - memberCount, hasFormer: !former || former.serverGroupId === id };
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
