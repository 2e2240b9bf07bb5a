// Turns a template's names into ids. Whatever is certain to fail is found here, before anything is created.
import type { Amounts } from '../../model/quota.js';
import type { ServerTemplate } from '../../model/spec.js';
import type { Cloud, Flavor, Image, Network, SecurityGroup, ServerGroup, Zone } from '../../openstack/index.js';
import type { Choice, ResolvedTemplate } from '../../protocol/resolved-template.js';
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
  const { floatingIp, keyName, bootVolume } = template;
  // All lookups are awaited and the first failure in this order is reported, so that retries give the same reason.
  const lookups = [
    names.findImage(cloud, template.image),
    cloud.compute.listFlavors(),
    Promise.all(template.networks.map((name) => names.findNetwork(cloud, name))),
    Promise.all((template.securityGroups ?? []).map((name) => names.findSecurityGroup(cloud, name))),
    template.serverGroup === undefined ? undefined : names.findServerGroup(cloud, template.serverGroup),
    floatingIp && names.findExternalNetwork(cloud, floatingIp.network),
    names.findZones(cloud, [template.availabilityZone ?? []].flat()),
    bootVolume &&
      checkHasCinder(cloud).then(() => (bootVolume.type ? names.findVolumeType(cloud, bootVolume.type) : undefined)),
    keyName === undefined ? undefined : names.checkKeyPair(cloud, keyName),
    checkMetadata(cloud, template, inPool),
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

export function resolutionOf(template: ServerTemplate, found: FoundParts): Resolution {
  const { image, flavors, networks, securityGroups, serverGroup, zones } = found;
  const [first, ...others] = flavors.flatMap((flavor) =>
    (zones.length > 0 ? zones : [undefined]).map((zone): Choice => ({
      label: `flavor ${flavor.name}${zone ? ` in ${zone.name}` : ''}`,
      flavorId: flavor.id,
      zone: zone?.name,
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
      ...networks.flatMap((network, index) => named('networks', template.networks[index], network)),
      ...securityGroups.flatMap((group, index) => named('securityGroups', template.securityGroups?.[index], group)),
      ...named('serverGroup', template.serverGroup, serverGroup),
      ...named('floatingIp.network', template.floatingIp?.network, found.external),
      ...named('bootVolume.type', template.bootVolume?.type, found.volumeType),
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
