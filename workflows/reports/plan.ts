// What an apply would do, as a pure function of the specs and of what was found.
import type { PlanFacts, SpecFacts } from '../../activities/index.js';
import type { Consent } from '../../model/consent.js';
import { hasStableParts } from '../../model/parts.js';
import { resolvePolicy } from '../../model/policy.js';
import { protectionRefusal } from '../../model/protection.js';
import type { Dimension } from '../../model/quota.js';
import { diagnose } from '../../model/reasons.js';
import { refOf } from '../../model/ref.js';
import type { PlanItem, PlanReport } from '../../model/reports.js';
import type { PoolSpec, ServerSpec, Spec } from '../../model/spec.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { joinDestructions } from '../../protocol/losses.js';
import { countWithOldImage, type CurrentPlacement } from '../../protocol/preview.js';
import { targetOf } from '../pool/target.js';
import { assign } from '../runtime/assign.js';
import { pickChoice } from '../server/choices.js';
import { foreignOwnerCause } from '../server/foreign-owner.js';
import { fitAll, type Demand } from './plan-fit.js';
import { planHost } from './plan-host.js';

const NEW_IMAGE = 'The name in server.image stands for a new image.';

export function workOutPlan(specs: Spec[], consent: Consent, facts: PlanFacts, nowMs: number): PlanReport {
  const demands = new Map<string, Demand[]>();
  const items = specs.map((spec, index) => {
    const found = facts.specs[index] ?? {};
    const item = itemOf(spec, consent, found);
    const { pin, resolution, preview, formerAmounts, serverGroup } = found;
    if (spec.kind === 'Host' || !pin || !resolution || item.problem || item.action === 'refused') return item;
    const { amounts } = pickChoice(resolution.plan, preview?.standing?.avoided ?? {}, nowMs);
    const mustSurge =
      spec.kind === 'Pool' && resolvePolicy(spec.policy).maxUnavailable === 0 && !hasStableParts(spec.server);
    const demand = {
      item,
      wanted: wantedOf(spec, preview?.standing?.leased),
      amounts,
      formerAmounts: formerAmounts ?? amounts,
      mustSurge,
      counted: found.parts?.waiting,
      serverGroup,
    };
    demands.set(pin.scope, [...(demands.get(pin.scope) ?? []), demand]);
    return item;
  });

  for (const [scope, quota] of Object.entries(facts.rooms)) {
    const inScope = demands.get(scope) ?? [];
    if ('problem' in quota) for (const { item } of inScope) item.problem = diagnose(quota.problem);
    else {
      fitAll(inScope, quota);
      if (quota.doubtful?.length) for (const { item } of inScope) warnOfZeroLimit(item, quota.doubtful);
    }
  }
  const isFine = ({ action, problem, fit }: PlanItem): boolean =>
    action !== 'refused' && !problem && fit?.fits === fit?.wanted;
  return { ok: items.every(isFine), items };
}

function warnOfZeroLimit(item: PlanItem, dimensions: Dimension[]): void {
  const warning = `Nova gives a limit of 0 for ${dimensions.join(' and ')}. Under unified limits that can mean none, so Nova is left to decide.`;
  if (item.create + item.replace > 0) item.warnings = [...(item.warnings ?? []), warning];
}

function itemOf(spec: Spec, asked: Consent, facts: SpecFacts): PlanItem {
  const { preview, resolution, changes, foreign = [], problem, warnings = [], drift = [] } = facts;
  const isProtected = preview?.protected === true || spec.protect === true;
  const consent = isProtected ? { ...asked, replace: undefined } : asked;
  const item: PlanItem = {
    ref: refOf(spec),
    action: !preview ? 'create' : preview.changed ? 'update' : 'none',
    create: preview ? 0 : 1,
    replace: 0,
    delete: 0,
    changes,
    resolved: resolution?.names ?? [],
    notes: preview?.paused ? ['It is paused, so nothing would happen until muster resume.'] : [],
    ...(warnings.length > 0 && { warnings }),
    ...(drift.length > 0 && { drift }),
    problem: problem && diagnose(problem),
  };
  if (preview?.refusal) return { ...item, action: 'refused', notes: [preview.refusal] };
  if (
    isProtected &&
    asked.replace &&
    preview?.standing &&
    countWithOldImage(preview.standing, resolution?.plan.imageId)
  )
    return { ...item, action: 'refused', notes: [protectionRefusal(item.ref, '--replace'), NEW_IMAGE] };
  if (foreign.length > 0) return { ...item, create: 0, problem: diagnose(foreignOwnerCause(foreign)) };
  // An import that is refused builds nothing in its place.
  if (facts.importRefused) return { ...item, action: 'refused', create: 0 };
  if (spec.kind !== 'Host')
    count(item, spec, preview?.standing ?? discoveredPlacement(spec, consent, facts, item), resolution?.plan.imageId);
  else if (facts.host) {
    const blocker = planHost(item, spec, consent, facts.host);
    item.problem = blocker && diagnose(blocker);
  }
  if (facts.imports) item.imports = true;
  if (spec.kind !== 'Host') noteParts(item, spec, facts);
  if (suitsMachines(item, facts)) item.changes = changes?.map((change) => ({ ...change, effect: 'in-place' }));
  const going = item.replace + item.delete;
  if (spec.kind !== 'Host' && going > 0) assign(item, joinDestructions([facts.destruction ?? {}], going));
  const mayBuild = item.create + item.replace > 0 || 'scaling' in spec;
  if (mayBuild && facts.strangers?.length) item.warnings = [...warnings, ...facts.strangers];
  return item;
}

/** As when a spec goes back to the template that the machines were built from, or a host is yet to be deployed. */
function suitsMachines({ replace, problem }: PlanItem, { preview, host }: SpecFacts): boolean {
  if (host) return replace === 0 && !problem;
  return Boolean(preview?.standing?.placed) && preview?.standing?.outdated === 0;
}

function noteParts(
  { notes, ...counts }: PlanItem,
  { kind, server }: ServerSpec | PoolSpec,
  { parts }: SpecFacts,
): void {
  if (!parts || !hasStableParts(server)) return;
  const { volumes = 0 } = parts.waiting;
  if (counts.create > 0 && volumes > 0)
    notes.push(`${volumes} kept data volume${volumes > 1 ? 's' : ''} would be taken up.`);
  if (counts.replace > 0 && kind === 'Pool')
    notes.push('Members would be replaced one at a time, each in its own slot, and the old one first.');
  if (counts.delete > 0 && parts.deletesVolumes)
    notes.push('The members that go would lose their volumes that have onDelete: delete.');
}

/** For a spec whose workflow does not exist or has not discovered yet: what the workflow would find and pick up. */
function discoveredPlacement(
  spec: ServerSpec | PoolSpec,
  consent: Consent,
  { found = [], imports }: SpecFacts,
  item: PlanItem,
): CurrentPlacement {
  const template = templateFingerprint(spec.server);
  if (imports) item.notes.push('Its server would be imported: it gets a stamp, and nothing else changes.');
  else if (found.length > 0) item.notes.push(`${found.length} already in the cloud would be picked up.`);
  const outdated = found.filter((each) => each !== template).length;
  return { placed: found.length, outdated, replaces: consent.replace === true };
}

function count(item: PlanItem, spec: ServerSpec | PoolSpec, placement: CurrentPlacement, imageId?: string): void {
  const { placed, outdated, replaces, leased = 0, drifted = [], going } = placement;
  const withOldImage = countWithOldImage(placement, imageId);
  const wanted = wantedOf(spec, leased);
  // A pool that scales keeps members that it does not need until their idle timeout.
  const kept = Math.max(leased, 'scaling' in spec ? spec.scaling.max : wanted);
  if (leased > 0) item.notes.push(`${leased} leased would be left alone until released.`);
  item.create = Math.max(0, wanted - placed);
  item.delete = Math.max(going?.deleted ?? 0, placed - kept);
  // A rollout takes the surplus from among the outdated members.
  item.replace = replaces ? Math.max(0, outdated + withOldImage - item.delete) : 0;
  if (item.replace > 0) item.action = 'replace';
  if (item.replace > 0 && withOldImage > 0) item.notes.push(NEW_IMAGE);
  if (drifted.length > 0)
    item.notes.push(
      `${drifted.length} changed outside Muster would stay as ${drifted.length > 1 ? 'they are' : 'it is'}.`,
    );
  if (replaces || wanted === 0) return;
  if (withOldImage > 0)
    item.notes.push(
      `${withOldImage} built from an earlier image of that name would stay; --replace builds from the new one.`,
    );
  if (outdated === 0) return;
  if (spec.kind === 'Pool')
    item.notes.push(
      `${Math.min(outdated, placed - item.delete)} built from another template would stay; --replace rolls them.`,
    );
  else item.problem ??= diagnose({ reason: 'ReplaceRequired', message: 'Its server was built from a different spec.' });
}

function wantedOf(spec: ServerSpec | PoolSpec, leased = 0): number {
  return spec.kind === 'Pool' ? targetOf(spec, leased) : 1;
}
