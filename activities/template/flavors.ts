// Which flavors a template may use, and whether its image fits them.
import type { ServerTemplate } from '../../model/spec.js';
import type { Cloud, Flavor, Image } from '../../openstack/index.js';
import { Failure } from '../support/failures.js';
import { byIdOrName, describeOffer, requireExactlyOne } from './names.js';

/** In order of preference. */
export async function chooseFlavors(
  cloud: Cloud,
  template: ServerTemplate,
  offered: Flavor[],
  image: Image,
): Promise<Flavor[]> {
  const { flavor: wanted, bootVolume } = template;
  const usable = offered.filter(({ disabled }) => !disabled);
  if (typeof wanted === 'string' || Array.isArray(wanted)) {
    return Promise.all([wanted].flat().map((name) => findFlavor(cloud, usable, name)));
  }
  const cores = wanted.cores ?? 1;
  const ramMb = Math.max(wanted.ramMb ?? 0, image.minRam);
  // A flavor without a disk can only boot from a volume.
  const diskGb = Math.max(wanted.diskGb ?? 0, bootVolume ? 0 : Math.max(1, diskNeededGb(image)));
  const [smallest] = usable
    .filter((flavor) => flavor.cores >= cores && flavor.ramMb >= ramMb && flavor.diskGb >= diskGb)
    .toSorted((a, b) => a.cores - b.cores || a.ramMb - b.ramMb || a.diskGb - b.diskGb || a.name.localeCompare(b.name));
  if (smallest) return [smallest];
  const message = `No flavor has ${cores} cores, ${ramMb} MB of RAM and ${diskGb} GB of disk.${describeOffer(usable)}`;
  const remedy =
    'Ask for less in server.flavor. The image counts too, and server.bootVolume can stand in for the disk.';
  throw new Failure('FlavorNotFound', message, { remedy });
}

async function findFlavor(cloud: Cloud, usable: Flavor[], name: string): Promise<Flavor> {
  const matches = byIdOrName(usable, name);
  // A flavor that is not listed may still be usable by its id.
  const unlisted = matches.length === 0 && /^[\w-]+$/.test(name) ? await cloud.compute.getFlavor(name) : undefined;
  return requireExactlyOne(
    unlisted && !unlisted.disabled ? [unlisted] : matches,
    'flavor',
    name,
    describeOffer(usable),
  );
}

export function checkImageFits({ bootVolume }: ServerTemplate, flavor: Flavor, image: Image): void {
  const tooSmall = (needs: string, has: string, key: string): Failure =>
    new Failure('InvalidRequest', `Image "${image.name}" needs ${needs}, and ${has}.`, {
      remedy: `Give it that much with ${key}, or set server.image to another.`,
    });
  if (flavor.ramMb < image.minRam)
    throw tooSmall(`${image.minRam} MB of RAM`, `flavor ${flavor.name} has ${flavor.ramMb}`, 'server.flavor');
  // With a flavor that has no disk size, the disk takes the image's size.
  const diskGb = bootVolume?.sizeGb ?? (flavor.diskGb || Infinity);
  if (diskGb >= diskNeededGb(image)) return;
  const [disk, key] = bootVolume
    ? ['the boot volume', 'server.bootVolume.sizeGb']
    : [`flavor ${flavor.name}`, 'server.flavor or server.bootVolume'];
  throw tooSmall(`${diskNeededGb(image)} GB of disk`, `${disk} has ${diskGb}`, key);
}

function diskNeededGb({ minDisk, sizeGb }: Image): number {
  return Math.max(minDisk, sizeGb);
}
