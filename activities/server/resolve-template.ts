// Turns a template's names into ids. Whatever is certain to fail is found here, before anything is created.
import type { Amounts } from '../../model/quota.js';
import type { Reason } from '../../model/reasons.js';
import type { ServerTemplate } from '../../model/spec.js';
import type { Cloud, Flavor, Image } from '../../openstack/index.js';
import type { Choice, ResolvedTemplate } from '../../protocol/resolved-template.js';
import { Failure } from '../support/failures.js';

const NAMES_SHOWN = 10;

export interface Resolution {
  /** The template with its names resolved, under the key that histories store. */
  plan: ResolvedTemplate;
  /** Each name in the template, and the id that it stands for. */
  names: { key: string; name: string; id: string }[];
}

export async function resolveTemplate(cloud: Cloud, template: ServerTemplate): Promise<Resolution> {
  const { networks, securityGroups = [], serverGroup, floatingIp, keyName } = template;
  // All lookups are awaited and the first failure in this order is reported, so that retries give the same reason.
  const lookups = [
    findImage(cloud, template.image),
    cloud.compute.listFlavors(),
    Promise.all(networks.map((name) => findNetwork(cloud, name))),
    Promise.all(securityGroups.map((name) => findSecurityGroup(cloud, name))),
    serverGroup === undefined ? undefined : findServerGroup(cloud, serverGroup),
    floatingIp && findExternalNetwork(cloud, floatingIp.network),
    checkZones(cloud, [template.availabilityZone ?? []].flat()),
    keyName === undefined ? undefined : checkKeyPair(cloud, keyName),
  ] as const;
  await Promise.allSettled(lookups);
  const [image, offered, networkIds, securityGroupIds, serverGroupId, externalId, zones] = await Promise.all(lookups);
  const flavors = await chooseFlavors(cloud, template, offered, image);
  for (const flavor of flavors) checkImageFits(template, flavor, image);

  const [first, ...others] = flavors.flatMap((flavor) =>
    (zones.length > 0 ? zones : [undefined]).map((zone): Choice => ({
      label: `flavor ${flavor.name}${zone ? ` in ${zone}` : ''}`,
      flavorId: flavor.id,
      zone,
      amounts: amountsOf(template, flavor),
    })),
  );
  if (!first) throw new Error('A template resolved to no flavor');
  const named = (key: string, name: string | undefined, id: string | undefined) =>
    name && id ? [{ key, name, id }] : [];
  return {
    plan: { imageId: image.id, networkIds, securityGroupIds, serverGroupId, choices: [first, ...others] },
    names: [
      ...named('image', template.image, image.id),
      ...flavors.flatMap(({ name, id }) => named('flavor', name, id)),
      ...networks.flatMap((name, index) => named('networks', name, networkIds[index])),
      ...securityGroups.flatMap((name, index) => named('securityGroups', name, securityGroupIds[index])),
      ...named('serverGroup', serverGroup, serverGroupId),
      ...named('floatingIp.network', floatingIp?.network, externalId),
    ],
  };
}

function amountsOf({ networks, bootVolume, floatingIp }: ServerTemplate, { cores, ramMb }: Flavor): Amounts {
  return {
    cores,
    ramMb,
    instances: 1,
    ...(networks.length > 0 && { ports: networks.length }),
    ...(floatingIp && { floatingIps: 1 }),
    ...(bootVolume && { volumes: 1, gigabytes: bootVolume.sizeGb }),
  };
}

function requireExactlyOne<T extends { id: string }>(
  matches: readonly T[],
  what: string,
  name: string,
  missing: Reason,
  hint = '',
): T {
  const [match, ...others] = matches;
  if (!match) throw new Failure(missing, `No ${what} "${name}" was found.${hint}`);
  if (others.length === 0) return match;
  throw new Failure(
    'AmbiguousName',
    `More than one ${what} is named "${name}": ${formatNames(matches.map(({ id }) => id))}.`,
  );
}

function formatNames(names: readonly string[]): string {
  return `${names.slice(0, NAMES_SHOWN).join(', ') || 'none'}${names.length > NAMES_SHOWN ? ' and more' : ''}`;
}

function byIdOrName<T extends { id: string; name: string }>(all: readonly T[], text: string): T[] {
  const byId = all.filter(({ id }) => id === text);
  return byId.length > 0 ? byId : all.filter(({ name }) => name === text);
}

async function findImage(cloud: Cloud, name: string): Promise<Image> {
  const images = await cloud.image.findImages(name);
  const active = images.filter(({ status }) => status === 'active');
  if (active.length === 0 && images[0])
    throw new Failure('ImageNotFound', `Image "${name}" is ${images[0].status}, not active.`);
  return requireExactlyOne(active, 'image', name, 'ImageNotFound');
}

async function chooseFlavors(
  cloud: Cloud,
  { flavor: wanted, bootVolume }: ServerTemplate,
  offered: Flavor[],
  image: Image,
): Promise<Flavor[]> {
  const usable = offered.filter(({ disabled }) => !disabled);
  const hint = ` The cloud offers: ${formatNames(usable.map(({ name }) => name))}.`;
  if (typeof wanted === 'string' || Array.isArray(wanted)) {
    const find = async (name: string): Promise<Flavor> => {
      const matches = byIdOrName(usable, name);
      // A flavor that is not listed may still be usable by its id.
      const unlisted = matches.length === 0 && /^[\w-]+$/.test(name) ? await cloud.compute.getFlavor(name) : undefined;
      return requireExactlyOne(
        unlisted && !unlisted.disabled ? [unlisted] : matches,
        'flavor',
        name,
        'FlavorNotFound',
        hint,
      );
    };
    return Promise.all([wanted].flat().map(find));
  }
  const cores = wanted.cores ?? 1;
  const ramMb = Math.max(wanted.ramMb ?? 0, image.minRam);
  // A flavor without a disk can only boot from a volume.
  const diskGb = Math.max(wanted.diskGb ?? 0, bootVolume ? 0 : Math.max(1, image.minDisk));
  const [smallest] = usable
    .filter((flavor) => flavor.cores >= cores && flavor.ramMb >= ramMb && flavor.diskGb >= diskGb)
    .toSorted((a, b) => a.cores - b.cores || a.ramMb - b.ramMb || a.diskGb - b.diskGb || a.name.localeCompare(b.name));
  if (smallest) return [smallest];
  throw new Failure(
    'FlavorNotFound',
    `No flavor has ${cores} cores, ${ramMb} MB of RAM and ${diskGb} GB of disk.${hint}`,
  );
}

function checkImageFits({ bootVolume }: ServerTemplate, flavor: Flavor, { name, minRam, minDisk }: Image): void {
  const tooSmall = (needs: string, has: string): Failure =>
    new Failure('InvalidRequest', `Image "${name}" needs ${needs}, and ${has}.`, {
      remedy: 'Apply a spec that gives it that much, or that names another image.',
    });
  if (flavor.ramMb < minRam) throw tooSmall(`${minRam} MB of RAM`, `flavor ${flavor.name} has ${flavor.ramMb}`);
  // With a flavor that has no disk size, the disk takes the image's size.
  const diskGb = bootVolume?.sizeGb ?? (flavor.diskGb || Infinity);
  if (diskGb >= minDisk) return;
  throw tooSmall(`${minDisk} GB of disk`, `${bootVolume ? 'the boot volume' : `flavor ${flavor.name}`} has ${diskGb}`);
}

async function findNetwork(cloud: Cloud, name: string): Promise<string> {
  return requireExactlyOne(await cloud.network.findNetworks(name), 'network', name, 'NetworkNotFound').id;
}

export async function findExternalNetwork(cloud: Cloud, name: string): Promise<string> {
  const external = (await cloud.network.findNetworks(name)).filter((network) => network.external);
  return requireExactlyOne(external, 'external network', name, 'NetworkNotFound').id;
}

async function findSecurityGroup(cloud: Cloud, name: string): Promise<string> {
  return requireExactlyOne(
    await cloud.network.findSecurityGroups(name),
    'security group',
    name,
    'SecurityGroupNotFound',
  ).id;
}

async function findServerGroup(cloud: Cloud, name: string): Promise<string> {
  return requireExactlyOne(
    byIdOrName(await cloud.compute.listServerGroups(), name),
    'server group',
    name,
    'ServerGroupNotFound',
  ).id;
}

async function checkKeyPair(cloud: Cloud, name: string): Promise<void> {
  // No URL can name a key pair whose name has a slash, or is `.` or `..`.
  if (/\/|^\.\.?$/.test(name) || !(await cloud.compute.getKeypair(name))) {
    throw new Failure('KeyPairNotFound', `The user of cloud ${cloud.name} has no key pair "${name}".`);
  }
}

/** A zone that is down is accepted: a build there fails, and the next choice is tried. */
async function checkZones(cloud: Cloud, zones: string[]): Promise<string[]> {
  if (zones.length === 0) return zones;
  const offered = (await cloud.compute.listAvailabilityZones()).map(({ name }) => name);
  // An admin may add a host, as zone:host.
  const unknown = zones.find((zone) => !offered.includes(zone.split(':')[0] ?? ''));
  if (unknown === undefined) return zones;
  throw new Failure('ZoneNotFound', `No zone "${unknown}" was found. The cloud offers: ${formatNames(offered)}.`);
}
