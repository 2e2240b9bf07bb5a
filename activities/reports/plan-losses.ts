// For `muster plan`: which servers an apply would take away, and which of their disks and addresses with them.
import type { Consent } from '../../model/consent.js';
import { deletableVolumesOf } from '../../model/parts.js';
import { parseRef, refOf } from '../../model/ref.js';
import type { Destruction, GoingMachine } from '../../model/reports.js';
import type { PoolSpec, ServerSpec } from '../../model/spec.js';
import type { Part } from '../../model/status.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { destructionOfServer, joinDestructions, type ServerRecord } from '../../protocol/losses.js';
import { previewQuery, statusQuery } from '../../protocol/messages.js';
import type { Pin } from '../../protocol/pin.js';
import { countWithOldImage } from '../../protocol/preview.js';
import type { ActivityContext } from '../context.js';
import { surveyParts } from '../parts/survey.js';
import { describeRun } from '../temporal/runs.js';
import type { SpecFacts } from './plan-facts.js';

export async function gatherDestruction(
  context: ActivityContext,
  spec: ServerSpec | PoolSpec,
  consent: Consent,
  facts: SpecFacts,
): Promise<Destruction | undefined> {
  const { pin } = facts;
  if (!pin) return undefined;
  const going =
    spec.kind === 'Pool' ? await goingMembers(context, spec, consent, facts) : goingServer(spec, consent, facts);
  const each = going.map(async (machine) => {
    const record = await readRecord(context, machine.ref);
    const doomed = record.owns?.parts || record.parts ? await findDoomedParts(context, pin, spec, machine) : [];
    return destructionOfServer(machine, record, doomed);
  });
  return joinDestructions(await Promise.all(each));
}

function goingServer(spec: ServerSpec, { replace }: Consent, facts: SpecFacts): GoingMachine[] {
  const { preview, resolution, found = [] } = facts;
  const standing = preview?.standing;
  const goes = standing
    ? standing.replaces && standing.outdated + countWithOldImage(standing, resolution?.plan.imageId) > 0
    : replace && found.some((template) => template !== templateFingerprint(spec.server));
  return goes ? [{ ref: refOf(spec), action: 'replace' }] : [];
}

/** The pool may not know yet that its image's name stands for a new image, and is then asked again. */
async function goingMembers(
  { client }: ActivityContext,
  spec: PoolSpec,
  consent: Consent,
  { preview, resolution }: SpecFacts,
): Promise<GoingMachine[]> {
  const imageId = resolution?.plan.imageId;
  if (!preview?.standing) return [];
  if (consent.replace && countWithOldImage(preview.standing, imageId) > 0) {
    const request = { spec, ...consent, imageId };
    const { standing } = await client.workflow.getHandle(refOf(spec)).query(previewQuery, request);
    preview.standing.going = standing?.going;
  }
  return preview.standing.going?.first ?? [];
}

/** A workflow that has not run since an earlier release has no listing in its memo. */
async function readRecord({ client }: ActivityContext, ref: string): Promise<ServerRecord> {
  const run = await describeRun(client, ref);
  if (!run || run.state === 'ended') return {};
  const { listing, owns } = run.memo;
  try {
    return { ...(listing?.serverId ? listing : await client.workflow.getHandle(ref).query(statusQuery)), owns };
  } catch {
    // One member that cannot answer must not cost the whole plan.
    return { serverId: owns?.ids.server ?? undefined, volumeId: owns?.ids.volume ?? undefined, owns };
  }
}

/** By the rules of workflows/server/parts/remove.ts. */
async function findDoomedParts(
  context: ActivityContext,
  pin: Pin,
  { kind, name, server: template }: ServerSpec | PoolSpec,
  { ref, action }: GoingMachine,
): Promise<Part[]> {
  const pool = kind === 'Pool' ? name : undefined;
  const owner = { installation: pin.installation, server: parseRef(ref)?.name ?? name, pool };
  const nameStays = action === 'replace';
  const { unused } = await surveyParts(context, { pin, owner, template: nameStays ? template : undefined });
  const deletable = nameStays ? [] : deletableVolumesOf(template);
  return unused.filter(
    (part) => part.kind !== 'volume' || (part.onDelete === 'delete' && deletable.includes(part.name)),
  );
}
