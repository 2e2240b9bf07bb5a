// Finds what each name in a template stands for. Every failure names the spec's key.
import type { Reason } from '../../model/reasons.js';
import { nameSome } from '../../model/text.js';
import {
  HttpError,
  type Cloud,
  type Image,
  type Network,
  type SecurityGroup,
  type ServerGroup,
  type Subnet,
  type Zone,
} from '../../openstack/index.js';
import { Failure } from '../support/failures.js';

const NAMES_SHOWN = 10;

/** For each key that takes a name: what it names, and what to do if that is missing. */
const KEYS = {
  image: ['image', 'ImageNotFound', 'Upload the image, or set server.image to another.'],
  flavor: ['flavor', 'FlavorNotFound', 'Set server.flavor to a flavor that the cloud offers.'],
  networks: ['network', 'NetworkNotFound', 'Create the network, or name another in server.networks.'],
  'floatingIp.network': [
    'external network',
    'NetworkNotFound',
    'Set server.floatingIp.network to one that openstack network list --external shows.',
  ],
  securityGroups: [
    'security group',
    'SecurityGroupNotFound',
    'Create the security group, or name another in server.securityGroups.',
  ],
  serverGroup: [
    'server group',
    'ServerGroupNotFound',
    'Create the server group, or set server.serverGroup to another.',
  ],
  'networks.subnet': ['subnet', 'NetworkNotFound', 'Name a subnet of that network in server.networks.'],
  'networks.port': ['port', 'PartNotFound', 'Name a port of this project in server.networks.'],
  'volumes.volume': ['volume', 'PartNotFound', 'Name a volume of this project in server.volumes.'],
  'floatingIp.address': ['floating IP', 'PartNotFound', 'Name one that openstack floating ip list shows.'],
  'volumes.type': [
    'volume type',
    'VolumeTypeNotFound',
    'Name a type that the cloud offers in server.volumes, or none.',
  ],
  'bootVolume.type': ['volume type', 'VolumeTypeNotFound', undefined],
} as const satisfies Record<string, [string, Reason, string | undefined]>;

export function requireExactlyOne<T extends { id: string }>(
  matches: readonly T[],
  key: keyof typeof KEYS,
  name: string,
  hint = '',
): T {
  const [what, reason, remedy] = KEYS[key];
  const [match, ...others] = matches;
  if (!match) throw new Failure(reason, `No ${what} "${name}" was found.${hint}`, { remedy });
  if (others.length === 0) return match;
  throw new Failure('AmbiguousName', `More than one ${what} is named "${name}": ${listIds(matches)}.`, {
    remedy: `Name the one that you mean by its id, in server.${key}.`,
  });
}

function listIds(all: readonly { id: string }[]): string {
  return nameSome(
    all.map(({ id }) => id),
    NAMES_SHOWN,
  );
}

export function describeOffer(offered: readonly { name: string }[]): string {
  return ` The cloud offers: ${
    nameSome(
      offered.map(({ name }) => name),
      NAMES_SHOWN,
    ) || 'none'
  }.`;
}

export function byIdOrName<T extends { id: string; name: string }>(all: readonly T[], text: string): T[] {
  const byId = all.filter(({ id }) => id === text);
  return byId.length > 0 ? byId : all.filter(({ name }) => name === text);
}

const isActive = ({ status }: Image): boolean => status === 'active';

export async function findImage(cloud: Cloud, name: string): Promise<Image> {
  const images = await cloud.image.findImages(name);
  if (images.some(isActive)) return requireExactlyOne(images.filter(isActive), 'image', name);
  const unlisted = (await findUnlistedImages(cloud, name)).filter(isActive);
  if (unlisted.length > 0) {
    // The image may have appeared between the two lists.
    const listed = (await cloud.image.findImages(name)).filter(isActive);
    if (listed.length > 0) return requireExactlyOne(listed, 'image', name);
    const message = `Image "${name}" is not in this project's list, as it is hidden, of the community, or shared and not yet accepted.`;
    throw new Failure('ImageNotFound', message, {
      remedy: `Its id will work: set server.image to ${listIds(unlisted)}.`,
    });
  }
  const { status } = requireExactlyOne(images.slice(0, 1), 'image', name);
  const remedy = `${status === 'deactivated' ? 'Reactivate it' : 'Complete its upload'}, or set server.image to another.`;
  throw new Failure('ImageNotFound', `Image "${name}" is ${status}, not active.`, { remedy });
}

/** An older Glance refuses the filters, and the answer only improves a remedy. */
function findUnlistedImages(cloud: Cloud, name: string): Promise<Image[]> {
  return cloud.image.findUnlistedImages(name).catch((error: unknown) => {
    if (error instanceof HttpError && [400, 403].includes(error.status)) return [];
    throw error;
  });
}

/** Undefined while the name stands for no image, or for two, as it may while a new version is being published. */
export async function currentImageId(cloud: Cloud, name: string): Promise<string | undefined> {
  const [image, twin] = (await cloud.image.findImages(name)).filter(isActive);
  return twin ? undefined : image?.id;
}

export async function findNetwork(cloud: Cloud, name: string): Promise<Network> {
  return requireExactlyOne(await cloud.network.findNetworks(name), 'networks', name);
}

export async function findSubnet(cloud: Cloud, networkId: string, name: string): Promise<Subnet> {
  const offered = await cloud.network.listSubnets(networkId);
  return requireExactlyOne(byIdOrName(offered, name), 'networks.subnet', name, describeOffer(offered));
}

export async function findExternalNetwork(cloud: Cloud, name: string): Promise<Network> {
  const named = await cloud.network.findNetworks(name);
  const hint = named.length > 0 ? ' The network of that name is not external.' : '';
  return requireExactlyOne(
    named.filter(({ external }) => external),
    'floatingIp.network',
    name,
    hint,
  );
}

export async function findSecurityGroup(cloud: Cloud, name: string): Promise<SecurityGroup> {
  return requireExactlyOne(await cloud.network.findSecurityGroups(name), 'securityGroups', name);
}

export async function findServerGroup(cloud: Cloud, name: string): Promise<ServerGroup> {
  return requireExactlyOne(byIdOrName(await cloud.compute.listServerGroups(), name), 'serverGroup', name);
}

export async function findVolumeType(
  cloud: Cloud,
  name: string,
  key: 'bootVolume.type' | 'volumes.type',
): Promise<{ id: string; name: string }> {
  const offered = await cloud.volume.listTypes();
  return requireExactlyOne(byIdOrName(offered, name), key, name, describeOffer(offered));
}

export async function checkKeyPair(cloud: Cloud, name: string): Promise<void> {
  // No URL can name a key pair whose name has a slash, or is `.` or `..`.
  if (/\/|^\.\.?$/.test(name) || !(await cloud.compute.getKeypair(name))) {
    const remedy = "Create the key pair as the worker's user, or set server.keyName to another.";
    throw new Failure('KeyPairNotFound', `The user of cloud ${cloud.name} has no key pair "${name}".`, { remedy });
  }
}

/** A zone that is down is accepted: a build there fails, and the next choice is tried. */
export async function findZones(cloud: Cloud, names: string[]): Promise<Zone[]> {
  const offered = names.length > 0 ? await cloud.compute.listAvailabilityZones() : [];
  return names.map((name) => {
    // An admin may add a host, as zone:host.
    const zone = offered.find((each) => each.name === name.split(':')[0]);
    if (zone) return { ...zone, name };
    const remedy = 'Set server.availabilityZone to a zone that the cloud offers.';
    throw new Failure('ZoneNotFound', `No zone "${name}" was found.${describeOffer(offered)}`, { remedy });
  });
}
