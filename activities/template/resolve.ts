// Turns a template's names into ids. Whatever is certain to fail is found here, before anything is created.
import { dataVolumesOf, externalNetworkOf, isNamedPort, networkNameOf } from '../../model/parts.js';
import type { Amounts } from '../../model/quota.js';
import type { ServerTemplate } from '../../model/spec.js';
import { isSpread, zonesOf } from '../../model/template.js';
import type { Cloud, Flavor, Image, Network, SecurityGroup, ServerGroup, Zone } from '../../openstack/index.js';
import type { Choice, ResolvedTemplate } from '../../protocol/resolved-template.js';
import { findNamedPort } from '../parts/named.js';
import { checkImageFits, chooseFlavors } from './flavors.js';
import * as names from './names.js';
import { checkFloatingIp, checkHasCinder, checkMetadata, checkNetworks } from './refusals.js';

/** What a template's names stand for, in the template's order. */
export interface FoundParts {
  image: Image;
  flavors: Flavor[];
  networks: Network[];
  securityGroups: SecurityGroup[];
  serverGroup?: ServerGroup;
  external?: Network;
  volumeType?: { id: string };
  zones: Zone[];
}

export interface Resolution {
  /** The template with its names resolved, under the key that histories store. */
  plan: ResolvedTemplate;
  /** Each name in the template, and the id that it stands for. */
  names: { key: string; name: string; id: string }[];
}

export async function resolveTemplate(cloud: Cloud, template: ServerTemplate): Promise<Resolution> {
  return resolutionOf(template, await findParts(cloud, template));
}

export async function findParts(cloud: Cloud, template: ServerTemplate, inPool = false): Promise<FoundParts> {
  const { keyName, bootVolume } = template;
  const externalName = externalNetworkOf(template);
  // All lookups are awaited and the first failure in this order is reported, so that retries give the same reason.
  const lookups = [
    names.findImage(cloud, template.image),
    cloud.compute.listFlavors(),
    Promise.all(template.networks.map((entry) => findNetworkOf(cloud, entry))),
    Promise.all((template.securityGroups ?? []).map((name) => names.findSecurityGroup(cloud, name))),
    template.serverGroup === undefined ? undefined : names.findServerGroup(cloud, template.serverGroup),
    externalName === undefined ? undefined : names.findExternalNetwork(cloud, externalName),
    names.findZones(cloud, zonesOf(template)),
    bootVolume &&
      checkHasCinder(cloud, 'bootVolume').then(() =>
        bootVolume.type ? names.findVolumeType(cloud, bootVolume.type, 'bootVolume.type') : undefined,
      ),
    keyName === undefined ? undefined : names.checkKeyPair(cloud, keyName),
    checkMetadata(cloud, template, inPool),
    checkVolumes(cloud, template),
  ] as const;
  await Promise.allSettled(lookups);
  const [image, offered, networks, securityGroups, serverGroup, external, zones, volumeType] =
    await Promise.all(lookups);

  const flavors = await chooseFlavors(cloud, template, offered, image);
  for (const flavor of flavors) checkImageFits(template, flavor, image);
  checkNetworks(template, networks);
  if (networks[0] && external) await checkFloatingIp(cloud, networks[0], external);
  return { image, flavors, networks, securityGroups, serverGroup, external, volumeType, zones };
}

async function findNetworkOf(cloud: Cloud, entry: ServerTemplate['networks'][number]): Promise<Network> {
  if (typeof entry === 'string') return names.findNetwork(cloud, entry);
  if (isNamedPort(entry)) return names.findNetwork(cloud, (await findNamedPort(cloud, entry.port)).networkId);
  const network = await names.findNetwork(cloud, entry.network);
  if (entry.subnet !== undefined) await names.findSubnet(cloud, network.id, entry.subnet);
  return network;
}

async function checkVolumes(cloud: Cloud, template: ServerTemplate): Promise<void> {
  if (template.volumes?.length) await checkHasCinder(cloud, 'volumes');
  const types = new Set(dataVolumesOf(template).flatMap(({ type }) => type ?? []));
  for (const type of types) await names.findVolumeType(cloud, type, 'volumes.type');
}

export function resolutionOf(template: ServerTemplate, found: FoundParts): Resolution {
  const { image, flavors, networks, securityGroups, serverGroup, zones } = found;
  const [first, ...others] = flavors.flatMap((flavor) =>
    (zones.length > 0 ? zones : [undefined]).map((zone): Choice => ({
      label: `flavor ${flavor.name}${zone ? ` in ${zone.name}` : ''}`,
      flavorId: flavor.id,
      zone: zone?.name,
      ...(isSpread(template) && !zone?.available && { isDown: true }),
      amounts: amountsOf(template, flavor),
    })),
  );
  if (!first) throw new Error('A template resolved to no flavor');
  const named = (key: string, name: string | undefined, part: { id: string } | undefined) =>
    name && part ? [{ key, name, id: part.id }] : [];
  return {
    plan: {
      imageId: image.id,
      networkIds: networks.map(({ id }) => id),
      securityGroupIds: securityGroups.map(({ id }) => id),
      serverGroupId: serverGroup?.id,
      choices: [first, ...others],
    },
    names: [
      ...named('image', template.image, image),
      ...flavors.flatMap((flavor) => named('flavor', flavor.name, flavor)),
      ...networks.flatMap((network, index) =>
        named('networks', networkNameOf(template.networks[index] ?? ''), network),
      ),
      ...securityGroups.flatMap((group, index) => named('securityGroups', template.securityGroups?.[index], group)),
      ...named('serverGroup', template.serverGroup, serverGroup),
      ...named('floatingIp.network', externalNetworkOf(template), found.external),
      ...named('bootVolume.type', template.bootVolume?.type, found.volumeType),
    ],
  };
}

/** For the first server of a name. A later one finds its stable parts there already. */
function amountsOf(template: ServerTemplate, { cores, ramMb }: Flavor): Amounts {
  const ports = template.networks.filter((entry) => !isNamedPort(entry)).length;
  const sizes = [...(template.bootVolume ? [template.bootVolume] : []), ...dataVolumesOf(template)].map(
    ({ sizeGb }) => sizeGb,
  );
  return {
    cores,
    ramMb,
    instances: 1,
    ...(ports > 0 && { ports }),
    ...(externalNetworkOf(template) !== undefined && { floatingIps: 1 }),
    ...(sizes.length > 0 && { volumes: sizes.length, gigabytes: sizes.reduce((sum, size) => sum + size) }),
  };
}
