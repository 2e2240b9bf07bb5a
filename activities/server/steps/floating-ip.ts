// A server's floating IP, in Neutron: create, list, read, delete and stamp.
import { externalNetworkOf, isNamedPort, isStablePort, networkNameOf } from '../../../model/parts.js';
import type { Cause } from '../../../model/reasons.js';
import type { ServerTemplate } from '../../../model/spec.js';
import type { Cloud, FloatingIp, HttpError } from '../../../openstack/index.js';
import { partStampFromDescription } from '../../../protocol/part-stamp.js';
import type { Pin } from '../../../protocol/pin.js';
import {
  isSameOwner,
  stampFromDescription,
  stampToDescription,
  type StampedResource,
} from '../../../protocol/stamp.js';
import type { ActivityContext } from '../../context.js';
import { Failure, isServiceError } from '../../support/failures.js';
import { cloudForWrite } from '../../support/freeze-guard.js';
import { memoize } from '../../support/memoize.js';
import { sharedList } from '../../support/shared-list.js';
import { findExternalNetwork } from '../../template/names.js';
import { ineffectiveDelete, type CloudResourceDriver } from '../cloud-resource.js';
import { refusalCause, sendOnce, type CreateOutcome, type CreateRequest, type Send } from '../send-once.js';

export interface CreateFloatingIpRequest extends CreateRequest {
  serverId: string;
}

type Attachment = Omit<CreateFloatingIpRequest, 'sendByMs'>;

const EXHAUSTED = {
  remedy: 'The external network has no free address: release one, or name another in server.floatingIp.network.',
};
const OTHER_REFUSAL = { remedy: 'Act on what Neutron says, or change server.floatingIp.' };

/** By Neutron's type of error. */
const REFUSALS: Record<string, Partial<Cause>> = {
  OverQuota: { reason: 'QuotaExceeded', remedy: 'Release a floating IP of the project, or have its quota raised.' },
  IpAddressGenerationFailure: EXHAUSTED,
  ExternalIpAddressExhausted: EXHAUSTED,
  ExternalGatewayForFloatingIPNotFound: {
    remedy:
      'Join the first of server.networks to server.floatingIp.network with a router, or leave out server.floatingIp.',
    needsPerson: true,
  },
  PolicyNotAuthorized: {
    reason: 'Forbidden',
    remedy: "Leave out server.floatingIp, or give the worker's user the role that the cloud's policy asks for.",
  },
};

/** How many floating IPs the worker is creating, by scope. */
const createsInFlightOf = memoize<ActivityContext, Map<string, number>>(() => new Map());

export function createFloatingIp(context: ActivityContext, request: CreateFloatingIpRequest): Promise<CreateOutcome> {
  const { scope } = request.pin;
  const inFlight = createsInFlightOf(context);
  const count = (change: number): void => void inFlight.set(scope, (inFlight.get(scope) ?? 0) + change);
  const beganBesideAnother = Boolean(inFlight.get(scope));
  count(1);
  return sendOnce(context, request, {
    prepare: (cloud) => prepare(cloud, request),
    explainRefusal: (refusal) => explainAddressRefusal(refusal, beganBesideAnother || inFlight.get(scope) !== 1),
  }).finally(() => count(-1));
}

async function prepare(cloud: Cloud, request: CreateFloatingIpRequest): Promise<{ send: Send }> {
  const { id: networkId } = await findExternalNetwork(cloud, externalNetworkOf(request.template) ?? '');
  const portId = await findFirstPort(cloud, request.template, request.serverId);
  const wanted = { networkId, portId, description: stampToDescription(request.stamp) };
  const findCreated = async (): Promise<{ id: string } | undefined> =>
    (await cloud.network.listFloatingIps({ portId })).find(({ description }) => description === wanted.description);
  const created = await findCreated();
  const send: Send = async ({ network }) => {
    try {
      return created ?? (await network.createFloatingIp(wanted));
    } catch (error) {
      if (!isServiceError(error, 409) || error.kind !== 'FloatingIPPortAlreadyAssociated') throw error;
      // A port takes one floating IP. That may be this attempt's own, from a request that was late or was sent twice.
      const attached = await findCreated();
      if (attached) return attached;
      throw error;
    }
  };
  return { send };
}

/** The server's port for the first of the template's networks. */
export async function findFirstPort(
  cloud: Cloud,
  { networks: [first = ''] }: ServerTemplate,
  serverId: string,
): Promise<string> {
  const name = isNamedPort(first) ? first.port : (networkNameOf(first) ?? '');
  const [ports, wanted] = await Promise.all([
    cloud.network.listPorts({ deviceId: serverId }),
    isNamedPort(first) ? cloud.network.findPorts(name) : cloud.network.findNetworks(name),
  ]);
  const suiting = ports.filter((port) => wanted.some(({ id }) => id === port.id || id === port.networkId));
  const port =
    suiting.find((it) => Boolean(partStampFromDescription(it.description)) === isStablePort(first)) ?? suiting[0];
  if (port) return port.id;
  const remedy = 'If somebody detached that network, attach it again with openstack server add network.';
  throw new Failure('AddressFailed', `Server ${serverId} has no port on network "${name}".`, { remedy });
}

export function explainAddressRefusal(refusal: HttpError, besideAnotherCreate = false): Cause {
  // Neutron counts a floating IP twice while creating it, and so can refuse another that would fit the quota.
  if (refusal.kind === 'OverQuota' && besideAnotherCreate) {
    const message = 'Neutron refused the floating IP while it made another.';
    return { ...refusalCause(refusal, message, 'QuotaExceeded'), repeat: 'call' };
  }
  const cause = refusalCause(refusal, 'Neutron refused the floating IP.', 'AddressFailed');
  return { ...cause, ...(REFUSALS[refusal.kind ?? ''] ?? OTHER_REFUSAL), sparesServer: true };
}

/** Binds the server's own floating IP to it again, unless that has meanwhile been bound, given up or deleted. */
export async function reattachFloatingIp(
  context: ActivityContext,
  request: Attachment & { id: string },
): Promise<void> {
  const cloud = await context.open(request.pin);
  const portId = await findFirstPort(cloud, request.template, request.serverId);
  const floatingIp = await cloud.network.getFloatingIp(request.id);
  if (!floatingIp || floatingIp.portId || !isSameOwner(asStampedFloatingIp(floatingIp)?.stamp, request.stamp)) return;
  try {
    await cloudForWrite(cloud).network.updateFloatingIp(request.id, { portId });
  } catch (error) {
    if (!isServiceError(error, 400, 403, 404, 409)) throw error;
    const { reason, message, ...details } = explainAddressRefusal(error);
    throw new Failure(reason, message, details);
  }
}

/** Returns the IP address. */
export async function readFloatingIp(context: ActivityContext, pin: Pin, id: string): Promise<string> {
  const stamped = (await floatingIpDriver.read(await context.open(pin), id))?.stamped;
  if (stamped) return stamped.name;
  const details = { remedy: 'Nothing to do: Muster takes another.', sparesServer: true } as const;
  throw new Failure('AddressFailed', `Floating IP ${id} was deleted or taken, and not by Muster.`, details);
}

export const listAllFloatingIps = sharedList(async (cloud) =>
  (await cloud.has('network')) ? cloud.network.listFloatingIps() : [],
);

export const floatingIpDriver: CloudResourceDriver = {
  list: async (cloud) => (await listAllFloatingIps(cloud)).flatMap((ip) => asStampedFloatingIp(ip) ?? []),

  async read(cloud, id) {
    const floatingIp = await cloud.network.getFloatingIp(id);
    if (floatingIp) return { status: floatingIp.status, stamped: asStampedFloatingIp(floatingIp) };
    await listAllFloatingIps(cloud); // throws if the 404 cannot be trusted
    return undefined;
  },

  async delete(cloud, id) {
    // Neutron has finished the delete by the time it answers.
    const deleted = await cloudForWrite(cloud).network.deleteFloatingIp(id);
    if (deleted || !(await floatingIpDriver.read(cloud, id)))
      return { isGone: () => Promise.resolve(true), pauseMs: 0 };
    throw ineffectiveDelete(`Neutron answered 404 to the delete of floating IP ${id}, and still has it.`);
  },

  async stamp(cloud, id, stamp) {
    await cloudForWrite(cloud).network.updateFloatingIp(id, { description: stamp ? stampToDescription(stamp) : '' });
  },
};

export function asStampedFloatingIp({ id, address, status, description }: FloatingIp): StampedResource | undefined {
  const stamp = stampFromDescription(description);
  return stamp && { kind: 'address', id, name: address, status, deleting: false, stamp };
}
