// How a server differs from its spec. A spec may give ids where Nova shows names, so a difference is looked up before it counts.
import { isNamedPort, networkNameOf } from '../../model/parts.js';
import type { ServerTemplate } from '../../model/spec.js';
import type { Drift } from '../../model/status.js';
import { zonesOf } from '../../model/template.js';
import type { Cloud, Port, Server, Volume } from '../../openstack/index.js';
import type { MatchedPart } from '../../protocol/parts.js';
import { byIdOrName } from '../template/names.js';

/** The keys that Nova or Cinder shows, and that can change after the build. */
export type Wanted = { name?: string } & Pick<
  ServerTemplate,
  | 'image'
  | 'flavor'
  | 'networks'
  | 'securityGroups'
  | 'keyName'
  | 'availabilityZone'
  | 'metadata'
  | 'tags'
  | 'bootVolume'
>;

type Chosen = { choice?: string };
type Named = { id: string; name: string };

export async function compareWithSpec(
  cloud: Cloud,
  server: Server,
  volume: Volume | undefined,
  wanted: Wanted & Chosen,
): Promise<Drift[]> {
  const { name = server.name, securityGroups = [], keyName, metadata = {}, tags = [] } = wanted;
  const networks = await Promise.all(wanted.networks.map((entry) => networkOf(cloud, entry)));
  const zones = zonesOf(wanted).map((zone) => zone.split(':')[0] ?? '');
  const foundNetworks = [...new Set(server.addresses.map(({ network }) => network))];
  const { network } = cloud;
  // Nova gives a server without security groups the default one, and others may add metadata and tags of their own.
  const comparesGroups = securityGroups.length > 0 && networks.length > 0;
  return [
    ...unless(server.name === name, 'name', name, server.name),
    ...(await compareFlavor(cloud, server, wanted)),
    ...unless(
      await areSame(networks, foundNetworks, (it) => network.findNetworks(it)),
      'networks',
      networks,
      foundNetworks,
    ),
    ...unless(
      !comparesGroups || (await areSame(securityGroups, server.securityGroups, (it) => network.findSecurityGroups(it))),
      'securityGroups',
      securityGroups,
      server.securityGroups,
    ),
    ...unless(server.keyName === keyName, 'keyName', keyName, server.keyName),
    ...unless(
      zones.length === 0 || !server.zone || zones.includes(server.zone),
      'availabilityZone',
      zones,
      server.zone,
    ),
    ...Object.entries(metadata).flatMap(([key, value]) =>
      unless(server.metadata[key] === value, `metadata.${key}`, value, server.metadata[key]),
    ),
    ...unless(
      tags.every((tag) => server.tags?.includes(tag) ?? true),
      'tags',
      tags,
      server.tags,
    ),
    ...(await compareBootVolume(cloud, server, volume, wanted)),
  ];
}

async function networkOf(cloud: Cloud, entry: Wanted['networks'][number]): Promise<string> {
  if (!isNamedPort(entry)) return networkNameOf(entry) ?? '';
  return (await cloud.network.findPorts(entry.port))[0]?.networkId ?? `that of port ${entry.port}`;
}

/** A floating IP that is lost is no drift, as Muster brings it back. */
export function compareParts({ volumeIds }: Server, ports: Port[] = [], parts: MatchedPart[] = []): Drift[] {
  return parts.flatMap(({ kind, id, name, index }) => {
    const isAttached = kind === 'address' || volumeIds.includes(id) || ports.some((port) => port.id === id);
    return unless(isAttached, `${kind === 'port' ? 'networks' : 'volumes'}.${index}`, `${kind} ${name} (${id})`);
  });
}

function unless(isSame: boolean, key: string, wanted: string | string[] = [], found: string | string[] = []): Drift[] {
  const describe = (value: string | string[]): string => [value].flat().join(', ') || 'none';
  return isSame ? [] : [{ key, wanted: describe(wanted), found: describe(found) }];
}

async function areSame(
  wanted: string[],
  found: string[],
  lookUp: (nameOrId: string) => Promise<Named[]>,
): Promise<boolean> {
  const nameOf = async (text: string): Promise<string> =>
    found.includes(text) ? text : (await lookUp(text))[0]?.name || text;
  const names = new Set(await Promise.all(wanted.map(nameOf)));
  return names.size === found.length && found.every((name) => names.has(name));
}

async function compareFlavor(
  cloud: Cloud,
  { flavor: shown }: Server,
  { flavor: wanted, choice }: Wanted & Chosen,
): Promise<Drift[]> {
  const flavor = shown.id ? { ...shown, ...(await cloud.compute.getFlavor(shown.id)) } : shown;
  const found = flavor.name ?? flavor.id;
  // The spec may name the flavor by an id that the cloud has since retired.
  if (found === undefined || `${choice} in `.startsWith(`flavor ${found} in `)) return [];
  if (typeof wanted !== 'string' && !Array.isArray(wanted)) {
    const least = Object.entries(wanted) as [keyof typeof wanted, number][];
    const isEnough = least.every(([key, amount]) => (flavor[key] ?? amount) >= amount);
    return unless(
      isEnough,
      'flavor',
      least.map(([key, amount]) => `${key} ${amount}`),
      found,
    );
  }
  const names = [wanted].flat();
  if (names.some((name) => name === found || name === flavor.id)) return [];
  const byId = await Promise.all(names.filter((id) => /^[\w-]+$/.test(id)).map((id) => cloud.compute.getFlavor(id)));
  return unless(
    byId.some((each) => each?.name === found),
    'flavor',
    names.join(' or '),
    found,
  );
}

async function compareBootVolume(
  cloud: Cloud,
  server: Server,
  volume: Volume | undefined,
  { bootVolume }: Wanted,
): Promise<Drift[]> {
  if (!bootVolume) return [];
  const { sizeGb, type } = bootVolume;
  if (!volume || !server.volumeIds.includes(volume.id)) return unless(false, 'bootVolume', `${sizeGb} GB`);
  const hasType =
    !type || type === volume.type || byIdOrName(await cloud.volume.listTypes(), type)[0]?.name === volume.type;
  return [
    ...unless(volume.sizeGb === sizeGb, 'bootVolume.sizeGb', `${sizeGb}`, `${volume.sizeGb}`),
    ...unless(hasType, 'bootVolume.type', type, volume.type),
  ];
}
