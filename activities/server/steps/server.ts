// The server itself, in Nova: create, list, read, delete and stamp.
import { redact } from '../../../common/redact.js';
import type { Cause } from '../../../model/reasons.js';
import { preparationsOf } from '../../../model/template.js';
import type { Cloud, HttpError } from '../../../openstack/index.js';
import type { MatchedPart } from '../../../protocol/parts.js';
import type { Pin } from '../../../protocol/pin.js';
import { STAMP_KEYS, stampToMetadata, type Owner } from '../../../protocol/stamp.js';
import type { ActivityContext } from '../../context.js';
import { asStampedServer, isBeingDeleted, listAllServers } from '../../nova/list.js';
import { NO_NEWS, watchServer, type ServerWatch } from '../../nova/poll.js';
import { readServerBatched, readServerById, withFault } from '../../nova/read.js';
import { findBusyPart } from '../../parts/prepare.js';
import { prepareValues, requireValue, type PreparedValues } from '../../registries/prepare.js';
import { classify, Failure, faultDetails } from '../../support/failures.js';
import { cloudForWrite } from '../../support/freeze-guard.js';
import { resolveTemplate } from '../../template/resolve.js';
import { findByName, findExistingServer, requireSettledSinceReset } from '../before-create.js';
import { describeState, ineffectiveDelete, type CloudResourceDriver } from '../cloud-resource.js';
import { explainForbidden } from '../explain.js';
import { serverViewOf, type ServerView } from '../health.js';
import { inspectServer, type Expectation } from '../inspect.js';
import { refusalCause, sendOnce, type CreateOutcome, type ResolvedCreateRequest } from '../send-once.js';
import { userDataFor } from '../user-data.js';

/** Nova marks a server as deleting before it answers, but a list may come from a replica that lags. */
const DELETE_SHOWS_MS = 10_000;

export interface CreateServerRequest extends ResolvedCreateRequest {
  /** The boot volume, if the template has one. */
  volumeId?: string;
  parts?: MatchedPart[];
  /** The longest that the attempt can still take. Absent from workflows of the first release, which prepare nothing. */
  attemptEndsInMs?: number;
}

export async function createServer(context: ActivityContext, request: CreateServerRequest): Promise<CreateOutcome> {
  const { stamp, plan: resolved, choice, template, volumeId, parts = [] } = request;
  let strangerId: string | undefined;
  // Outside `sendOnce`, so that a slow registry takes no turn from the cloud's other creates.
  const prepared = await prepareForCreate(context, request).catch(classify);
  if (!(prepared instanceof Map)) return { outcome: 'refused', cause: prepared };
  const outcome = await sendOnce(context, request, {
    async prepare(cloud) {
      const found = await findByName(cloud, stamp);
      if (found.existing) return { existing: found.existing };
      strangerId = found.strangerId;
      await requireSettledSinceReset(context.client);
      const busy = await findBusyPart(cloud, { owner: stamp, template, parts });
      if (busy) throw busy;
      const machine = { ...stamp, zone: choice.zone };
      const newServer = {
        name: stamp.server,
        imageId: resolved.imageId,
        bootVolumeId: volumeId,
        flavorId: choice.flavorId,
        availabilityZone: choice.zone,
        networkIds: resolved.networkIds,
        portIds: resolved.networkIds.map(
          (_, at) => parts.find(({ kind, index }) => kind === 'port' && index === at)?.id,
        ),
        dataVolumeIds: parts.filter(({ kind }) => kind === 'volume').map(({ id }) => id),
        securityGroups: resolved.securityGroupIds,
        serverGroupId: resolved.serverGroupId,
        keyName: template.keyName,
        tags: template.tags,
        configDrive: template.configDrive,
        userData: await userDataFor(context.secrets, template.userData, machine, (value) =>
          requireValue(prepared, value),
        ),
        metadata: { ...template.metadata, ...stampToMetadata(stamp) },
      };
      return { send: ({ compute }) => compute.createServer(newServer) };
    },
    explainRefusal: (refusal, cloud) => explainRefusal(refusal, cloud, request),
  });
  if (outcome.outcome === 'accepted') return { ...outcome, strangerId };
  if (!outcome.cause.fault) return outcome;
  // Only this call knows the prepared values, so `outgoing` could not blank them.
  const values = [...prepared.values()].flatMap((made) => Object.values(made).map(String));
  return { ...outcome, cause: { ...outcome.cause, fault: redact(outcome.cause.fault, values) } };
}

async function prepareForCreate(context: ActivityContext, request: CreateServerRequest): Promise<PreparedValues> {
  const { pin, stamp, template, sendByMs, attemptEndsInMs = 0 } = request;
  // A server that exists already needs no values, and new ones might take the place of those that it has.
  const isNeeded = preparationsOf(template).length > 0 && !(await findExistingServer(await context.open(pin), stamp));
  return isNeeded ? prepareValues(context, template, { pin, stamp, validForMs: attemptEndsInMs }, sendByMs) : new Map();
}

async function explainRefusal(refusal: HttpError, cloud: Cloud, request: CreateServerRequest): Promise<Cause> {
  const { template, plan: resolved, volumeId, stamp, choice, parts = [] } = request;
  const message = 'Nova refused the server.';
  if (refusal.status === 403) return { message, ...faultDetails(refusal), ...explainForbidden(refusal.detail) };
  if (refusal.status === 404) return classify(refusal);
  if (choice.zone && /availability zone is not available/i.test(refusal.detail)) {
    const remedy = 'Wait for the zone, or name others in server.availabilityZone.';
    return { ...refusalCause(refusal, `Zone "${choice.zone}" is down.`, 'BuildFailed'), remedy };
  }
  // A 400 has no machine-readable cause, so check whether anything that the template names has gone meanwhile.
  const tokens = cloud.secrets().join();
  try {
    // An earlier create that came late may have the parts. The next try then finds its server.
    const busy = await findBusyPart(cloud, { owner: stamp, template, parts });
    if (busy) throw busy;
    const { plan: resolvedNow } = await resolveTemplate(cloud, template);
    if (resolvedNow.imageId !== resolved.imageId)
      return refusalCause(refusal, `Image "${template.image}" was replaced meanwhile.`, 'ImageNotFound');
    // Nova's answer is the same whether the volume is gone or Cinder is down.
    if (volumeId && !(await cloud.volume.getVolume(volumeId)))
      return refusalCause(refusal, `Boot volume ${volumeId} was deleted, and not by Muster.`, 'VolumeFailed');
  } catch (error) {
    if (error instanceof Failure) return { ...error.cause, ...faultDetails(refusal) };
    return classify(error);
  }
  // When Glance refuses a revoked token, Nova answers 400. The call to Glance above has then renewed the token.
  if (cloud.secrets().join() !== tokens)
    return refusalCause(
      refusal,
      'Nova refused the server with a token that has since been renewed.',
      'CloudUnavailable',
    );
  return refusalCause(refusal, message, 'InvalidRequest');
}

/** With `expected`, it also compares the server with that. */
export async function readServer(
  context: ActivityContext,
  pin: Pin,
  id: string,
  owner: Owner,
  expected?: Expectation,
): Promise<ServerView> {
  const cloud = await context.open(pin);
  const server = await withFault(cloud, await readServerById(cloud, id));
  const view = serverViewOf(id, server, owner);
  if (!expected || !server || view.trouble?.reason === 'ForeignOwner') return view;
  return { ...view, inspection: await inspectServer(cloud, server, expected) };
}

export const serverDriver: CloudResourceDriver = {
  list: async (cloud) => (await listAllServers(cloud)).flatMap((server) => asStampedServer(server) ?? []),

  async read(cloud, id) {
    const server = await readServerBatched(cloud, id);
    if (!server) return undefined;
    const { status, locked, taskState, fault } = server;
    return { status, locked, taskState, fault: fault?.message, stamped: asStampedServer(server) };
  },

  async delete(cloud, id) {
    const accepted = await cloudForWrite(cloud).compute.deleteServer(id);
    const watch: ServerWatch = accepted
      ? watchServer(id, 'delete', accepted.cloudTimeMs)
      : () => readServerById(cloud, id);
    const takesEffectByMs = performance.now() + (accepted ? DELETE_SHOWS_MS : 0);
    const isGone = async (): Promise<boolean> => {
      const server = await watch(cloud);
      if (!server || server === NO_NEWS || isBeingDeleted(server) || performance.now() < takesEffectByMs)
        return !server;
      const what = accepted ? `gave up the delete of server ${id}` : `answered 404 to the delete of server ${id}`;
      throw ineffectiveDelete(`Nova ${what}, and still has it (${describeState(server)}).`, server.fault?.message);
    };
    return { isGone, pauseMs: accepted ? 0 : 1000 };
  },

  async stamp(cloud, id, stamp) {
    const metadata = stamp ? stampToMetadata(stamp) : {};
    const present = (await cloud.compute.getServer(id))?.metadata ?? {};
    for (const key of STAMP_KEYS) {
      if (key in present && !(key in metadata)) await cloudForWrite(cloud).compute.deleteServerMetadata(id, key);
    }
    if (stamp) await cloudForWrite(cloud).compute.setServerMetadata(id, metadata);
  },
};
