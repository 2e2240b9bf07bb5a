// Creates never throw: each says whether it was accepted, refused, or may have happened.
import type { Cause } from '../../model/reasons.js';
import type { ServerTemplate } from '../../model/spec.js';
import { AuthError, CloudError, HttpError, NetworkError, type Cloud } from '../../openstack/index.js';
import type { Pin } from '../../protocol/pin.js';
import type { Choice, ResolvedTemplate } from '../../protocol/resolved-template.js';
import { stampToDescription, stampToMetadata, type Stamp, type StampedResource } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { activityNow } from '../support/clock.js';
import { classify, Failure, isServiceError, faultDetails } from '../support/failures.js';
import { cloudForWrite } from '../support/freeze-guard.js';
import { CallLimiter } from '../support/call-limiter.js';
import { findExistingServer, requireSettledSinceReset } from './before-create.js';
import { findExternalNetwork, resolveTemplate } from './resolve-template.js';

/** A cloud that has answered none of its creates for this long gets no more, and they no longer count as a worker's. */
export const CREATE_OVERDUE_MS = 10_000;

export type CreateOutcome =
  | { outcome: 'accepted'; id: string; cloudTimeMs?: number }
  /** With `existing`, it was not sent because the cloud has a server of this owner already. */
  | { outcome: 'refused'; cause: Cause; existing?: StampedResource }
  /** If it was sent at all, it was by `sentByMs`. */
  | { outcome: 'unknown'; cause: Cause; sentByMs: number };

interface Order {
  pin: Pin;
  stamp: Stamp;
  template: ServerTemplate;
  /** After this the workflow may take it for never sent, so it never is. */
  sendByMs: number;
}

interface PlannedOrder extends Order {
  plan: ResolvedTemplate;
  choice: Choice;
}

export interface CreateActivities {
  createBootVolume(order: PlannedOrder): Promise<CreateOutcome>;
  createServer(order: PlannedOrder & { volumeId?: string }): Promise<CreateOutcome>;
  createFloatingIp(order: Order & { serverId: string }): Promise<CreateOutcome>;
}

type Send = (cloud: Cloud) => Promise<{ id: string; cloudTimeMs?: number }>;
/** Does all that can be done first, logging in too, so that the doubt covers one request alone. Or finds a server. */
type Prepare = (cloud: Cloud) => Promise<Send | StampedResource>;
type Explain = (answer: HttpError, cloud: Cloud) => Cause | Promise<Cause>;

export function createActivities(context: ActivityContext): CreateActivities {
  const makingAddresses = new Map<string, number>();

  const turns = new Map<string, CallLimiter>();

  async function create(order: Order, prepare: Prepare, explain: Explain): Promise<CreateOutcome> {
    const { cloud: name } = order.pin;
    const ofCloud =
      turns.get(name) ?? new CallLimiter(context.options.maxCreates, CREATE_OVERDUE_MS, `creates in cloud ${name}`);
    turns.set(name, ofCloud);
    return ofCloud
      .run(() => prepareAndSend(order, prepare, explain))
      .catch((error: unknown) => ({ outcome: 'refused', cause: classify(error) }));
  }

  /** Throws only if nothing was made. */
  async function prepareAndSend(order: Order, prepare: Prepare, explain: Explain): Promise<CreateOutcome> {
    const cloud = await context.open(order.pin);
    const send = await prepare(cloud);
    if (typeof send !== 'function') {
      const message = `Server ${send.id} exists already, although this workflow has no record of it.`;
      return { outcome: 'refused', cause: { reason: 'HistoryOutdated', message }, existing: send };
    }
    try {
      const { id, cloudTimeMs } = await send(cloudForWrite(cloud, order.sendByMs));
      return { outcome: 'accepted', id, cloudTimeMs };
    } catch (error) {
      // By the later clock, so that one which is behind cannot shorten the doubt.
      const sentByMs = Math.min(Math.max(Date.now(), activityNow()), order.sendByMs);
      if (!isRefusal(error)) return { outcome: 'unknown', cause: classify(error), sentByMs };
      const final = isServiceError(error, 400, 403, 404, 409, 413) && !error.retryAfterMs;
      return { outcome: 'refused', cause: final ? await explain(error, cloud) : classify(error) };
    }
  }

  return {
    createBootVolume: (order) =>
      create(
        order,
        async (cloud) => {
          const { stamp, plan, template } = order;
          const existing = await findExistingServer(cloud, stamp);
          if (existing) return existing;
          const namesakes = await cloud.volume.listVolumes({ name: stamp.server });
          const made = namesakes.find((it) => it.description === stampToDescription(stamp) && it.status !== 'deleting');
          if (made) return () => Promise.resolve(made);
          await requireSettledSinceReset(context.client);
          const availabilityZone = await volumeZone(cloud, order.choice);
          const { sizeGb = 0, type } = template.bootVolume ?? {};
          const marks = { description: stampToDescription(stamp), metadata: stampToMetadata(stamp) };
          return ({ volume }) =>
            volume.createVolume({
              name: stamp.server,
              sizeGb,
              type,
              availabilityZone,
              imageId: plan.imageId,
              ...marks,
            });
        },
        (answer) =>
          refused(answer, 'Cinder refused the boot volume.', answer.status === 413 ? 'QuotaExceeded' : 'VolumeFailed'),
      ),

    createServer: (order) =>
      create(
        order,
        async (cloud) => {
          const { stamp, plan, choice, template, volumeId } = order;
          const existing = await findExistingServer(cloud, stamp);
          if (existing) return existing;
          await requireSettledSinceReset(context.client);
          const server = {
            name: stamp.server,
            imageId: plan.imageId,
            bootVolumeId: volumeId,
            flavorId: choice.flavorId,
            availabilityZone: choice.zone,
            networkIds: plan.networkIds,
            securityGroups: plan.securityGroupIds,
            serverGroupId: plan.serverGroupId,
            keyName: template.keyName,
            tags: template.tags,
            configDrive: template.configDrive,
            userData: await context.secrets.userData(template.userData),
            metadata: { ...template.metadata, ...stampToMetadata(stamp) },
          };
          return ({ compute }) => compute.createServer(server);
        },
        (answer, cloud) => explainNova(answer, cloud, order),
      ),

    async createFloatingIp(order) {
      const { scope } = order.pin;
      const count = (change: number): void =>
        void makingAddresses.set(scope, (makingAddresses.get(scope) ?? 0) + change);
      const hadCompany = Boolean(makingAddresses.get(scope));
      count(1);
      return create(
        order,
        (cloud) => prepareAddress(cloud, order),
        (answer) => explainNeutron(answer, hadCompany || makingAddresses.get(scope) !== 1),
      ).finally(() => count(-1));
    },
  };
}

/** Certain to have made nothing. A proxy's 408 or 499 is not: it may have passed the request on before it gave up. */
function isRefusal(error: unknown): boolean {
  if (!(error instanceof CloudError)) return false;
  if (!error.sent || error instanceof AuthError) return true;
  // The login that failed came after a 401.
  if ((error instanceof HttpError || error instanceof NetworkError) && error.service === 'identity') return true;
  return error instanceof HttpError && error.status >= 400 && error.status < 499 && error.status !== 408;
}

function refused(answer: HttpError, message: string, reason: Cause['reason']): Cause {
  return { reason, message, ...faultDetails(answer) };
}

async function prepareAddress(cloud: Cloud, order: Order & { serverId: string }): Promise<Send> {
  const networkId = await findExternalNetwork(cloud, order.template.floatingIp?.network ?? '');
  const portId = await firstPort(cloud, order);
  const wanted = { networkId, portId, description: stampToDescription(order.stamp) };
  const findMade = async (): Promise<{ id: string } | undefined> =>
    (await cloud.network.listFloatingIps({ portId })).find(({ description }) => description === wanted.description);
  const made = await findMade();
  return async ({ network }) => {
    try {
      return made ?? (await network.createFloatingIp(wanted));
    } catch (error) {
      if (!isServiceError(error, 409) || error.kind !== 'FloatingIPPortAlreadyAssociated') throw error;
      // A port takes one address, and that may be ours, from a request that was late or sent twice.
      const bound = await findMade();
      if (bound) return bound;
      throw error;
    }
  };
}

function explainNeutron(answer: HttpError, besideAnother: boolean): Cause {
  // Neutron counts an address twice while it is being made, and so refuses the last that fits.
  if (answer.kind === 'OverQuota' && besideAnother) {
    return {
      ...refused(answer, 'Neutron refused the floating IP while it made another.', 'QuotaExceeded'),
      repeat: 'call',
    };
  }
  const reason = answer.kind === 'OverQuota' ? 'QuotaExceeded' : 'AddressFailed';
  const exhausted = answer.kind === 'IpAddressGenerationFailure' || answer.kind === 'ExternalIpAddressExhausted';
  const remedy = exhausted ? 'The external network has no free address: release one, or name another.' : undefined;
  return { ...refused(answer, 'Neutron refused the floating IP.', reason), remedy };
}

/** Many clouds attach a volume only within its zone, while others give Cinder zones of its own. */
async function volumeZone(cloud: Cloud, choice: Choice): Promise<string | undefined> {
  const [zone] = choice.zone?.split(':') ?? [];
  return zone && (await cloud.volume.listAvailabilityZones()).find(({ name }) => name === zone)?.name;
}

async function explainNova(
  answer: HttpError,
  cloud: Cloud,
  { template, plan, volumeId }: PlannedOrder & { volumeId?: string },
): Promise<Cause> {
  const message = 'Nova refused the server.';
  if (answer.status === 403) {
    // Nova's quota and policy refusals differ only in their words.
    const remedy = /quota|exceed/i.test(answer.detail)
      ? undefined
      : "The cloud's policy forbids this: change the spec, or the user's roles.";
    return { ...refused(answer, message, 'QuotaExceeded'), remedy };
  }
  if (answer.status === 404) return classify(answer);
  // A 400 names no cause that a program can read, so see whether something has gone since it was resolved.
  const tokens = cloud.secrets().join();
  try {
    const { plan: now } = await resolveTemplate(cloud, template);
    if (now.imageId !== plan.imageId)
      return refused(answer, `Image "${template.image}" was replaced meanwhile.`, 'ImageNotFound');
    // Nova says the same of a volume that is gone and of a Cinder that is down.
    if (volumeId && !(await cloud.volume.getVolume(volumeId)))
      return refused(answer, `Boot volume ${volumeId} was deleted, and not by Muster.`, 'VolumeFailed');
  } catch (error) {
    if (error instanceof Failure) return { ...error.cause, ...faultDetails(answer) };
    return classify(error);
  }
  // Nova passes on Glance's refusal of a revoked token as a 400. Asking Glance ourselves has renewed the token.
  if (cloud.secrets().join() !== tokens)
    return refused(answer, 'Nova refused the server with a token that has since been renewed.', 'CloudUnavailable');
  return refused(answer, message, 'InvalidRequest');
}

async function firstPort(cloud: Cloud, { template, serverId }: Order & { serverId: string }): Promise<string> {
  const [ports, networks] = await Promise.all([
    cloud.network.listPorts({ deviceId: serverId }),
    cloud.network.findNetworks(template.networks[0] ?? ''),
  ]);
  const port = ports.find(({ networkId }) => networks.some(({ id }) => id === networkId));
  if (!port) throw new Failure('AddressFailed', `Server ${serverId} has no port on network "${template.networks[0]}".`);
  return port.id;
}
