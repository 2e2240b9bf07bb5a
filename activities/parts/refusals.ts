// Why a server cannot be built with its parts. All of it is asked before an old server is deleted, too.
import { dataVolumesOf, isStablePort } from '../../model/parts.js';
import type { DataVolume, NetworkPort, ServerTemplate } from '../../model/spec.js';
import { zonesOf } from '../../model/template.js';
import type { Cloud } from '../../openstack/index.js';
import { askedOf } from '../../protocol/part-stamp.js';
import type { Owner } from '../../protocol/stamp.js';
import { Failure } from '../support/failures.js';
import { findNetwork, findVolumeType } from '../template/names.js';
import { findPortWithAddress, isWithin, listCidrs } from './fixed-ip.js';
import { findHolder, inUse, wasMadeByNova } from './holders.js';
import { asPortPart, describePart, type CloudPart, type VolumePart } from './inventory.js';
import { resolvePort, type Match } from './match.js';

export interface Build {
  cloud: Cloud;
  owner: Owner;
  template: ServerTemplate;
}

/** `own` are all the stable parts of the server's name. */
export async function checkParts(build: Build, matches: Match[], own: CloudPart[]): Promise<void> {
  const { template } = build;
  const ids = matches.flatMap(({ part }) => part?.id ?? []);
  for (const { kind, index, named, part, problem } of matches) {
    if (problem) throw problem;
    const network = kind === 'port' ? template.networks[index] : undefined;
    if (!part && network && isStablePort(network) && network.fixedIp) await checkFixedIp(build, network);
    if (!part) continue;
    if (ids.indexOf(part.id) !== ids.lastIndexOf(part.id))
      throw new Failure('InvalidRequest', `The spec names the ${describePart(part)} twice.`, {
        remedy: 'Take one out.',
      });
    await checkIsFree(build, part, [...ids, ...own.map(({ id }) => id)]);
    if (named) await checkNamed(build, part);
  }
  await checkDataVolumes(build, own);
}

async function checkIsFree({ cloud, owner }: Build, part: CloudPart, ownIds: string[]): Promise<void> {
  if (part.kind === 'volume' && part.volume.multiattach && !part.stamp) return;
  const holder = await findHolder(cloud, part, owner);
  if (holder && !holder.isOwn) throw inUse(part, holder);
  const { portId } = part.kind === 'address' && !holder ? part.floatingIp : {};
  // A port that still names a device is about to go with its server.
  if (portId && !ownIds.includes(portId) && !(await cloud.network.getPort(portId))?.deviceId)
    throw inUse(part, { description: `port ${portId}` });
}

async function checkNamed({ cloud }: Build, part: CloudPart): Promise<void> {
  if (part.stamp) {
    throw new Failure('PartInUse', `The ${describePart(part)} belongs to the name ${part.stamp.server}.`, {
      remedy: 'Apply a spec of that name to take it up. To make it your own, run muster delete --keep on that spec.',
    });
  }
  if (part.kind !== 'port' || !part.port.deviceId) return;
  const server = await cloud.compute.getServer(part.port.deviceId);
  if (server && wasMadeByNova(part.port, server)) throw portGoesWithServer(part);
}

export function portGoesWithServer(part: CloudPart): Failure {
  return new Failure('InvalidRequest', `Nova made the ${describePart(part)}, and deletes it with its server.`, {
    remedy:
      "Name the port's network in server.networks instead. {network, fixedIp} gives a new server the same address.",
  });
}

async function checkFixedIp({ cloud, owner }: Build, entry: NetworkPort): Promise<void> {
  const { networkId, subnetId, address = '' } = await resolvePort(cloud, entry);
  const [network, { projectId, roles }] = [await findNetwork(cloud, networkId), await cloud.scope()];
  if (network.projectId !== projectId && !roles?.includes('admin')) {
    const message = `Network "${network.name}" is another project's, so only that project may choose ${address} on it.`;
    throw new Failure('Forbidden', message, { remedy: 'Write stable: true in place of fixedIp, and Neutron chooses.' });
  }
  const cidrs = await listCidrs(cloud, networkId, subnetId);
  if (!cidrs.some((cidr) => isWithin(address, cidr))) {
    const message = `${address} is outside ${cidrs.join(' and ')} of network "${network.name}".`;
    throw new Failure('InvalidRequest', message, { remedy: 'Correct fixedIp in server.networks.' });
  }
  const port = await findPortWithAddress(cloud, networkId, address);
  if (!port) return;
  const holder = await findHolder(cloud, asPortPart(port), owner);
  const server = holder?.isOwn && port.deviceId ? await cloud.compute.getServer(port.deviceId) : undefined;
  if (server && wasMadeByNova(port, server)) return;
  const by = `port ${port.id}${holder ? ` of ${holder.description}` : ''}`;
  throw new Failure('PartInUse', `The address ${address} is in use by ${by}.`);
}

/** `own` are the stable parts of one name. */
export async function checkDataVolumes({ cloud, template }: Omit<Build, 'owner'>, own: CloudPart[]): Promise<void> {
  for (const wanted of dataVolumesOf(template)) {
    const found = own.filter((part): part is VolumePart => part.kind === 'volume' && part.name === wanted.name);
    const [volume, twin] = found;
    if (volume && twin?.stamp?.id) {
      const message = `More than one volume holds ${wanted.name} of ${twin.stamp.server}: ${found.map(({ id }) => id).join(', ')}.`;
      const remedy = 'Release all but one with: openstack volume unset --property muster:part ID. Then retry.';
      throw new Failure('AmbiguousName', message, { remedy });
    }
    if (volume) await checkSizeAndType(cloud, wanted, volume);
  }
}

/** A volume that somebody has grown or retyped goes on serving a spec that has not changed. */
async function checkSizeAndType(cloud: Cloud, wanted: DataVolume, { stamp, volume }: VolumePart): Promise<void> {
  if (stamp?.asked === askedOf(wanted)) return;
  const named = `Volume ${volume.name} (${volume.id})`;
  const orAnew = 'For a new, empty volume, give it another name in server.volumes.';
  if (wanted.sizeGb < volume.sizeGb) {
    const message = `${named} has ${volume.sizeGb} GB, and cannot shrink to ${wanted.sizeGb} GB.`;
    throw new Failure('InvalidRequest', message, { remedy: `Set sizeGb to ${volume.sizeGb} or more. ${orAnew}` });
  }
  if (wanted.type === undefined || (await findVolumeType(cloud, wanted.type, 'volumes.type')).name === volume.type)
    return;
  throw new Failure('InvalidRequest', `${named} has type ${volume.type}, and not ${wanted.type}.`, {
    remedy: `Change its type first, with openstack volume set --type. ${orAnew}`,
  });
}

/**
 * The zones in which a server can have these volumes, if they rule out any. A server stays where it has run with them.
 * Cinder may have zones of its own, so a volume's zone counts only against a zone that Cinder has too.
 */
export async function zonesFor(
  { cloud, template }: Omit<Build, 'owner'>,
  volumes: VolumePart[],
): Promise<string[] | undefined> {
  const wanted = zonesOf(template);
  const bare = (zone: string): string | undefined => zone.split(':')[0];
  const [home] = volumes.filter(({ stamp }) => stamp?.zone);
  const homeZone = home?.stamp?.zone;
  if (wanted.length === 0) return homeZone && homeZone === home.volume.zone ? [homeZone] : undefined;

  // A blank volume is made again in another zone.
  const placed = volumes.filter(({ stamp }) => !stamp || stamp.id);
  const offered = placed.length > 0 ? (await cloud.volume.listAvailabilityZones()).map(({ name }) => name) : [];
  const rulesOut = ({ stamp, volume }: VolumePart, zone: string): boolean =>
    bare(zone) !== stamp?.zone && bare(zone) !== volume.zone && offered.includes(bare(zone) ?? '');
  const possible = wanted.filter((zone) => !placed.some((volume) => rulesOut(volume, zone)));
  const atHome = possible.filter((zone) => bare(zone) === homeZone);
  if (atHome.length > 0) return atHome;
  if (possible.length > 0) return possible.length < wanted.length ? possible : undefined;
  const { volume } = placed.find((each) => wanted.some((zone) => rulesOut(each, zone))) ?? {};
  const message = `Volume ${volume?.name} (${volume?.id}) is in zone ${volume?.zone}, and not in ${wanted.join(' or ')}.`;
  throw new Failure('InvalidRequest', message, { remedy: `Put ${volume?.zone} in server.availabilityZone.` });
}
