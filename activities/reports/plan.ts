// For `muster plan`: gathers the facts that the plan is worked out from. Changes nothing.
import pLimit from 'p-limit';
import type { Consent } from '../../model/consent.js';
import { entriesOf } from '../../model/quota.js';
import { refOf } from '../../model/ref.js';
import type { HostSpec, Spec } from '../../model/spec.js';
import { planChanges } from '../../protocol/effects.js';
import { previewQuery, specQuery } from '../../protocol/messages.js';
import type { ActivityContext } from '../context.js';
import { checkHost } from '../host/configure.js';
import { readEarlierHostRun } from '../host/earlier-run.js';
import { findHostNode } from '../host/observe.js';
import { lookAhead } from '../host/obstacles.js';
import { openIronic } from '../host/pin.js';
import { findNode } from '../ironic/nodes.js';
import { readQuotaSnapshot } from '../quota/snapshot.js';
import { doubtfulLimits, enforcedUsage } from '../quota/usage.js';
import { classify } from '../support/failures.js';
import { describeRun } from '../temporal/runs.js';
import type { HostFacts, PlanFacts, SpecFacts } from './plan-facts.js';
import { gatherDestruction } from './plan-losses.js';
import { gatherServerFacts } from './plan-servers.js';

const SPECS_AT_ONCE = 10;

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
  const handle = context.client.workflow.getHandle(ref);
  const preview = open && (await handle.query(previewQuery, { spec, ...consent }));
  const changes = preview?.changed ? planChanges(await handle.query(specQuery), spec, consent) : [];
  const facts: SpecFacts = { preview, changes };
  if (preview?.refusal) return facts;
  try {
    if (spec.kind === 'Host') facts.host = await gatherHostFacts(context, spec, consent);
    else await gatherServerFacts(context, spec, consent, open, facts);
  } catch (error) {
    facts.problem = classify(error);
  }
  // A pool that cannot build still scales down.
  try {
    if (spec.kind !== 'Host') facts.destruction = await gatherDestruction(context, spec, consent, facts);
  } catch (error) {
    facts.problem ??= classify(error);
  }
  return facts;
}

async function gatherHostFacts(context: ActivityContext, spec: HostSpec, { adopt }: Consent): Promise<HostFacts> {
  const { pin, uuid, deployed } = await readEarlierHostRun(context, spec.cloud, refOf(spec));
  const cloud = await openIronic(context, pin);
  await checkHost(context, cloud, spec, !deployed && !spec.externallyProvisioned);
  const request = { pin, spec, uuid, adopt };
  const { node, conflict } = await findHostNode(context, cloud, request);
  if (conflict || spec.externallyProvisioned) return { node, conflict, deployed };
  return { node, deployed, ...(await lookAhead(context, cloud, request, await findNode(cloud, node?.uuid))) };
}
