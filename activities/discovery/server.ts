// What already exists, in the cloud and in Temporal, before a server's workflow first acts.
import type { Client } from '@temporalio/client';
import { refOf } from '../../model/ref.js';
import type { ServerTemplate } from '../../model/spec.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { Registered } from '../../protocol/memo.js';
import { specQuery } from '../../protocol/messages.js';
import type { PartId } from '../../protocol/parts.js';
import type { Pin } from '../../protocol/pin.js';
import { isLiveServer, madeAfter } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import type { Run } from '../temporal/runs.js';
import { discoverInCloud, findOwnParts, type ByOwner, type DiscoveryRequest } from './find-stamped.js';
import { inputMayBeOutdated } from './outdated-input.js';
import { createsSettleAtMs, listEarlierRuns } from './terminated-runs.js';

const QUERY_TIMEOUT_MS = 10_000;

export interface ServerDiscovery extends ByOwner {
  pin: Pin;
  /** Until this time, a terminated run may have a create in flight. */
  quietAtMs: number;
  /** When a run was last terminated whose attempt is among `own`. That run may have been building until then. */
  terminatedAtMs?: number;
  /** No terminated run has made a stable part after this time, except by a create that was in flight. */
  partsMadeByMs?: number;
  /** The template that an outdated server was built from, if an earlier run still knows. */
  builtFrom?: ServerTemplate;
  /** What the last terminated run had registered, with the receipts. */
  watched?: { attempt?: string; registered: Registered[] };
  /** The calling run was reset, or restored from before it had looked, so its input may be older than what was found. */
  reset?: boolean;
  /** The name's stable parts, if it has any. */
  parts?: PartId[];
}

export async function discoverServer(context: ActivityContext, request: DiscoveryRequest): Promise<ServerDiscovery> {
  const { client } = context;
  const earlier = await listEarlierRuns(client, refOf({ kind: 'Server', name: request.name }));
  const { pin, own, foreign } = await discoverInCloud(context, 'Server', request, () => earlier);
  const informed = earlier.filter(({ memo }) => memo.owns).sort((a, b) => (b.closedAtMs ?? 0) - (a.closedAtMs ?? 0));
  const owns = informed.find(({ memo }) => memo.owns?.watched)?.memo.owns;
  const parts = await findOwnParts(context, 'Server', request, { pin, own, foreign });
  const builders = earlier.filter(({ memo }) => own.some(({ stamp }) => stamp.attempt === memo.owns?.attempt));
  const quietAtMs = Math.max(0, ...earlier.map(createsSettleAtMs));
  const terminatedAtMs = Math.max(0, ...builders.map(({ closedAtMs = 0 }) => closedAtMs));
  // Only a run's first look can show that its input is old.
  const unexplained = request.pin ? [] : madeAfter(own, Math.max(quietAtMs, terminatedAtMs));
  return {
    pin,
    own,
    parts: parts.length > 0 ? parts.map(({ kind, id }) => ({ kind, id })) : undefined,
    builtFrom: await findFormerTemplate(client, informed, own.find(isLiveServer)?.stamp.template, request.template),
    watched: owns?.watched && { attempt: owns.attempt, registered: owns.watched },
    reset: own.length > 0 ? await inputMayBeOutdated(client, unexplained) : undefined,
    foreign,
    quietAtMs,
    terminatedAtMs,
    partsMadeByMs: Math.max(0, ...earlier.map(({ memo }) => memo.owns?.partsMadeByMs ?? 0)) || undefined,
  };
}

/** A terminated run still answers queries, for as long as Temporal keeps its history. */
async function findFormerTemplate(
  client: Client,
  informed: Run[],
  builtFingerprint: string | undefined,
  presentFingerprint: string | undefined,
): Promise<ServerTemplate | undefined> {
  if (!builtFingerprint || !presentFingerprint || builtFingerprint === presentFingerprint) return undefined;
  for (const { ref, runId } of informed) {
    const ask = () => client.workflow.getHandle(ref, runId).query(specQuery);
    const spec = await client.withDeadline(Date.now() + QUERY_TIMEOUT_MS, ask).catch(() => undefined);
    if (spec?.kind === 'Server' && templateFingerprint(spec.server) === builtFingerprint) return spec.server;
  }
  return undefined;
}
