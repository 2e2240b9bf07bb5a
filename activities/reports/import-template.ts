// For `muster import`: the template that an existing server would have been built from.
import { plainTemplate } from '../../model/schema/server.js';
import type { ServerTemplate } from '../../model/spec.js';
import { nameSome } from '../../model/text.js';
import type { Flavor } from '../../openstack/index.js';
import { Failure } from '../support/failures.js';
import { byIdOrName, checkKeyPair } from '../template/names.js';
import type { Draft } from './import-catalog.js';
import { describeDisks } from './import-disks.js';
import { describeNetworking } from './import-networks.js';

const STAMP_ITEMS = 5;
/** The states in which Nova changes a server's metadata. */
const STAMPABLE = ['ACTIVE', 'SHUTOFF', 'PAUSED', 'SUSPENDED'];
const NO_USER_DATA =
  "User data is left out, as a project's members cannot read it. If the server has any, add userData when you apply with --replace.";

export async function describeTemplate(draft: Draft): Promise<ServerTemplate> {
  await noteObstacles(draft);
  draft.notes.push(NO_USER_DATA);
  const { image, bootVolume, volumes } = await describeDisks(draft);
  return {
    image,
    flavor: await describeFlavor(draft),
    ...(await describeNetworking(draft)),
    bootVolume,
    volumes,
    keyName: await describeKeyName(draft),
    availabilityZone: await describeZone(draft),
    serverGroup: await describeServerGroup(draft),
    configDrive: draft.server.configDrive || undefined,
    metadata: describeMetadata(draft),
    tags: describeTags(draft),
  };
}

async function noteObstacles({ catalog, server, notes }: Draft): Promise<void> {
  const { status, locked, metadata } = server;
  if (locked) notes.push('It is locked, and cannot be stamped until it is unlocked.');
  if (!STAMPABLE.includes(status)) notes.push(`It is ${status}, and cannot be stamped in that state.`);
  else if (status !== 'ACTIVE') notes.push(`It is ${status}. Muster leaves it so, and shows it as Degraded.`);
  const [count, limit] = [Object.keys(metadata).length, await catalog.metadataLimit()];
  if (limit !== null && count + STAMP_ITEMS > limit)
    notes.push(`It has ${count} of ${limit} metadata items, and cannot be stamped until ${STAMP_ITEMS} are free.`);
}

/** Nova shows either the flavor's id, or the name and size that the flavor had when the server got it. */
async function describeFlavor({ cloud, catalog, server: { flavor: shown }, notes }: Draft): Promise<string> {
  const offered = (await catalog.flavors()).filter(({ disabled }) => !disabled);
  const isAlike = ({ name, cores, ramMb, diskGb }: Flavor): boolean =>
    name === shown.name && cores === shown.cores && ramMb === shown.ramMb && diskGb === shown.diskGb;
  const flavor = shown.id ? await cloud.compute.getFlavor(shown.id) : offered.find(isAlike);
  if (flavor && !flavor.disabled) {
    const [match, twin] = byIdOrName(offered, flavor.name);
    return match?.id === flavor.id && !twin ? flavor.name : flavor.id;
  }
  const name = shown.name ?? shown.id ?? 'unknown';
  const size = shown.cores ? ` (${shown.cores} cores, ${shown.ramMb} MB of RAM, ${shown.diskGb} GB of disk)` : '';
  notes.push(`Flavor "${name}"${size} is gone or has changed. Set flavor when you apply with --replace.`);
  return name;
}

async function describeKeyName({ cloud, server: { keyName }, notes }: Draft): Promise<string | undefined> {
  if (keyName === undefined) return undefined;
  await checkKeyPair(cloud, keyName).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    notes.push(`${error.message} A replacement needs it.`);
  });
  return keyName;
}

async function describeZone({ catalog, server: { zone }, notes }: Draft): Promise<string | undefined> {
  if (zone === undefined || (await catalog.zones()).some(({ name }) => name === zone)) return zone;
  notes.push(`Zone "${zone}" is not offered, and is left out.`);
  return undefined;
}

async function describeServerGroup({ catalog, server }: Draft): Promise<string | undefined> {
  const group = (await catalog.serverGroups()).find(({ memberIds }) => memberIds.includes(server.id));
  return group && catalog.serverGroup(group.id);
}

function describeMetadata({ server, notes }: Draft): ServerTemplate['metadata'] {
  let metadata: Record<string, string> | undefined;
  const leftOut: string[] = [];
  for (const [key, value] of Object.entries(server.metadata).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const { data } = plainTemplate.shape.metadata.safeParse({ ...metadata, [key]: value });
    if (data && Object.hasOwn(data, key)) metadata = data;
    else leftOut.push(key);
  }
  noteLeftOut(notes, 'metadata items', leftOut);
  return metadata;
}

function describeTags({ server: { tags = [] }, notes }: Draft): string[] | undefined {
  const fitting = tags.filter((tag) => plainTemplate.shape.tags.safeParse([tag]).success);
  noteLeftOut(
    notes,
    'tags',
    tags.filter((tag) => !fitting.includes(tag)),
  );
  return fitting.length > 0 ? fitting : undefined;
}

function noteLeftOut(notes: string[], what: string, names: string[]): void {
  const listed = nameSome(
    names.map((name) => `"${name}"`),
    20,
  );
  if (names.length > 0) notes.push(`A spec cannot hold these ${what}, which stay on the server: ${listed}.`);
}
