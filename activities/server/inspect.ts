// A full look at a server that is built: its addresses, its floating IP, and how it differs from its spec.
import type { Drift } from '../../model/status.js';
import type { Cloud, FloatingIp, Server } from '../../openstack/index.js';
import type { MatchedPart } from '../../protocol/parts.js';
import type { Sighting } from '../../protocol/sighting.js';
import { stampFromDescription } from '../../protocol/stamp.js';
import { currentImageId } from '../template/names.js';
import { compareParts, compareWithSpec, type Wanted } from './drift.js';
import { indexByServer, showsFloatingIp, sightingOf } from './sighting.js';
import { listAllFloatingIps } from './steps/floating-ip.js';

export interface Expectation {
  attempt: string;
  /** Absent for a server that was built from a template which is not known. */
  wanted?: Wanted;
  /** The image that the server was built from, if that is known. */
  imageId?: string;
  /** The label of the flavor and zone that it was built with, if that is known. */
  choice?: string;
  volumeId?: string;
  /** Set if the server should have a floating IP. */
  floatingIp?: { id?: string; isPart?: true };
  /** Set if the server has parts. */
  parts?: MatchedPart[];
}

export interface Inspection extends Sighting {
  drift: Drift[];
  /** The image that the server counts as built from. */
  imageId?: string;
  /** Set if the attempt's floating IP is gone, and the server has another that this attempt made. */
  newerFloatingIpId?: string;
}

export async function inspectServer(cloud: Cloud, server: Server, expected: Expectation): Promise<Inspection> {
  const { wanted, volumeId, floatingIp: recorded, parts } = expected;
  const volume = volumeId ? await cloud.volume.getVolume(volumeId) : undefined;
  const floatingIps = recorded || showsFloatingIp(server) ? await readFloatingIps(cloud, recorded?.id) : [];
  const floatingIp = floatingIps.find(({ id }) => id === recorded?.id);
  const bound = indexByServer(floatingIps)(server);
  const isOfAttempt = ({ description }: FloatingIp): boolean =>
    stampFromDescription(description)?.attempt === expected.attempt;

  const ports = parts && (await cloud.network.listPorts({ deviceId: server.id }));
  const image = await compareImage(cloud, server.imageId ?? volume?.imageId, expected);
  return {
    ...sightingOf(server, {
      volume,
      bound,
      own: recorded && { floatingIp, isPart: recorded.isPart },
      ports,
    }),
    drift: wanted
      ? [
          ...image.drift,
          ...(await compareWithSpec(cloud, server, volume, { ...wanted, choice: expected.choice })),
          ...compareParts(server, ports, parts),
        ]
      : [],
    imageId: image.id,
    newerFloatingIpId: floatingIp && isOfAttempt(floatingIp) ? undefined : bound.find(isOfAttempt)?.id,
  };
}

/** Absence from a list proves nothing, so the server's own floating IP is then read by id. */
async function readFloatingIps(cloud: Cloud, ownId: string | undefined): Promise<FloatingIp[]> {
  const listed = await listAllFloatingIps(cloud);
  const unlisted =
    ownId && !listed.some(({ id }) => id === ownId) ? await cloud.network.getFloatingIp(ownId) : undefined;
  return unlisted ? [...listed, unlisted] : listed;
}

/** A rebuild onto the image that the spec's name now stands for is no drift. */
async function compareImage(
  cloud: Cloud,
  found: string | undefined,
  { imageId: built = found, wanted }: Expectation,
): Promise<{ id?: string; drift: Drift[] }> {
  if (!found || found === built || !wanted) return { id: built, drift: [] };
  if (found === (await currentImageId(cloud, wanted.image))) return { id: found, drift: [] };
  return { id: built, drift: [{ key: 'image', wanted: wanted.image, found }] };
}
