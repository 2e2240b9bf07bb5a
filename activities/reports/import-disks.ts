// For `muster import`: what a server boots from, and its other volumes.
import type { ServerTemplate } from '../../model/spec.js';
import type { Volume } from '../../openstack/index.js';
import { asVolumePart } from '../parts/inventory.js';
import { requireUnstamped } from '../server/import.js';
import { byIdOrName } from '../template/names.js';
import type { Draft } from './import-catalog.js';

/** As in the schema. */
const MAX_VOLUMES = 24;
/** A spec must have an image. */
const UNKNOWN_IMAGE = 'unknown';

type Disks = Pick<ServerTemplate, 'image' | 'bootVolume' | 'volumes'>;

export async function describeDisks(draft: Draft): Promise<Disks> {
  const { cloud, catalog, server, notes } = draft;
  const ids = server.volumeIds.length > 0 ? await cloud.compute.listAttachedVolumeIds(server.id) : [];
  const own = ids.length > 0 ? await catalog.volumes() : [];
  const bootId = server.imageId ? undefined : ids.shift();
  const boot = own.find(({ id }) => id === bootId);
  const image = await describeImage(draft, server.imageId ?? boot?.imageId);
  if (bootId) notes.push(`It boots from volume ${bootId}, which Muster never deletes. A replacement gets a new one.`);
  const bootVolume = boot && (await describeBootVolume(draft, boot));

  const volumes: Disks['volumes'] = [];
  for (const id of ids) {
    const volume = own.find((each) => each.id === id);
    if (volume && volumes.length < MAX_VOLUMES) {
      requireUnstamped(asVolumePart(volume));
      volumes.push({ volume: id });
    } else {
      const why = volume ? `a spec has up to ${MAX_VOLUMES}` : "it is not this project's";
      notes.push(`Volume ${id} is left out, as ${why}. A replacement would not have it.`);
    }
  }
  for (const id of server.doomedVolumeIds)
    notes.push(`Volume ${id} has delete_on_termination. Muster turns that off before it deletes the server.`);
  return { image, bootVolume, volumes: volumes.length > 0 ? volumes : undefined };
}

async function describeImage({ catalog, notes }: Draft, id: string | undefined): Promise<string> {
  const image = id === undefined ? undefined : await catalog.image(id);
  const what =
    id === undefined ? 'The cloud does not say which image it came from' : `Image ${id} is gone or not active`;
  if (image === undefined) notes.push(`${what}. Set image when you apply with --replace.`);
  return image ?? id ?? UNKNOWN_IMAGE;
}

async function describeBootVolume({ catalog, notes }: Draft, { sizeGb, type }: Volume): Promise<Disks['bootVolume']> {
  if (type === undefined) return { sizeGb };
  if (byIdOrName(await catalog.volumeTypes(), type).length === 1) return { sizeGb, type };
  notes.push(`Volume type "${type}" is not offered to this project, and is left out of bootVolume.`);
  return { sizeGb };
}
