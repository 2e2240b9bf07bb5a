// Makes one stable part. Like every create, it is sent once.
import { externalNetworkOf, isDataVolume, isStablePort } from '../../model/parts.js';
import type { Cause } from '../../model/reasons.js';
import type { Cloud, HttpError } from '../../openstack/index.js';
import { askedOf, partStampToDescription, partStampToMetadata, volumeNameOf } from '../../protocol/part-stamp.js';
import type { PartEntry } from '../../protocol/parts.js';
import type { ActivityContext } from '../context.js';
import { requireSettledSinceReset } from '../server/before-create.js';
import { explainVolumeRefusal, findVolumeZone } from '../server/cinder.js';
import { refusalCause, sendOnce, type CreateOutcome, type CreateRequest } from '../server/send-once.js';
import { explainAddressRefusal } from '../server/steps/floating-ip.js';
import { findExternalNetwork } from '../template/names.js';
import { createdAtMsOf } from './inventory.js';
import { resolvePort } from './match.js';

interface CreatePartRequest extends CreateRequest, PartEntry {
  /** The server's zone, for a volume. */
  zone?: string;
  /** For a port. */
  securityGroupIds?: string[];
}

type Send = (cloud: Cloud) => Promise<{ id: string; createdAt?: string }>;

/** By Neutron's type of error. */
const PORT_REFUSALS: Record<string, Partial<Cause>> = {
  OverQuota: { reason: 'QuotaExceeded' },
  IpAddressAlreadyAllocated: { reason: 'PartInUse' },
  IpAddressInUse: { reason: 'PartInUse' },
  IpAddressGenerationFailure: {
    remedy: 'The subnet has no free address: free one, or name another in server.networks.',
  },
  PolicyNotAuthorized: { reason: 'Forbidden' },
};

export function createPart(context: ActivityContext, request: CreatePartRequest): Promise<CreateOutcome> {
  const prepare = { volume: prepareVolume, port: preparePort, address: prepareAddress }[request.kind];
  return sendOnce(context, request, {
    async prepare(cloud) {
      await requireSettledSinceReset(context.client);
      const send = await prepare(cloud, request);
      return { send: (cloud) => send(cloud).then((part) => ({ id: part.id, cloudTimeMs: createdAtMsOf(part) })) };
    },
    explainRefusal: (refusal) => explainRefusal(refusal, request),
  });
}

async function prepareVolume(cloud: Cloud, { template, index, stamp, zone }: CreatePartRequest): Promise<Send> {
  const entry = template.volumes?.[index];
  if (!entry || !isDataVolume(entry)) throw new Error(`server.volumes.${index} is not a data volume`);
  const { installation, pool, server } = stamp;
  const { name: part, sizeGb, type, onDelete = 'keep' } = entry;
  const newVolume = {
    name: volumeNameOf({ server, part }),
    sizeGb,
    type,
    availabilityZone: await findVolumeZone(cloud, zone),
    description: `Data volume of ${server}, made by Muster`,
    metadata: partStampToMetadata({ installation, pool, server, part, onDelete, asked: askedOf(entry) }),
  };
  return ({ volume }) => volume.createVolume(newVolume);
}

async function preparePort(
  cloud: Cloud,
  { template, index, stamp, securityGroupIds = [] }: CreatePartRequest,
): Promise<Send> {
  const entry = template.networks[index];
  if (!entry || !isStablePort(entry)) throw new Error(`server.networks.${index} is not a stable port`);
  const newPort = {
    ...(await resolvePort(cloud, entry)),
    name: stamp.server,
    description: partStampToDescription({ ...stamp, part: 'port' }),
    securityGroupIds,
  };
  return ({ network }) => network.createPort(newPort);
}

async function prepareAddress(cloud: Cloud, { template, stamp }: CreatePartRequest): Promise<Send> {
  const { id: networkId } = await findExternalNetwork(cloud, externalNetworkOf(template) ?? '');
  const description = partStampToDescription({ ...stamp, part: 'address' });
  return ({ network }) => network.createFloatingIp({ networkId, description });
}

function explainRefusal(refusal: HttpError, { kind, index }: CreatePartRequest): Cause {
  if (kind === 'volume') return explainVolumeRefusal(refusal, 'the data volume', `server.volumes.${index}`);
  const remedy = `Act on what Neutron says, or change server.networks.${index}.`;
  const cause =
    kind === 'address'
      ? explainAddressRefusal(refusal)
      : {
          ...refusalCause(refusal, 'Neutron refused the port.', 'AddressFailed'),
          ...(PORT_REFUSALS[refusal.kind ?? ''] ?? { remedy }),
        };
  // Neutron counts what it is making twice, and so can refuse what the ledger has found room for.
  return refusal.kind === 'OverQuota' ? { ...cause, repeat: 'call' } : cause;
}
