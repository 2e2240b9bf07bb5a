// What a server's name has in the cloud, measured against its template. The cloud is the only record of that, as a
// member's workflow ends with its server while its parts stay.
import { isDataVolume, type PartKind } from '../../model/parts.js';
import { addAmounts, type Amounts } from '../../model/quota.js';
import { parseMemberName } from '../../model/ref.js';
import type { ServerTemplate } from '../../model/spec.js';
import type { Cloud } from '../../openstack/index.js';
import type { PartId, PartsSurvey, UnusedPart } from '../../protocol/parts.js';
import type { Pin } from '../../protocol/pin.js';
import { isSameOwner, type Owner } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { findVolumeZone } from '../server/cinder.js';
import { deviceIdsOf } from './holders.js';
import {
  createdAtMsOf,
  listStableParts,
  resourceOf,
  type CloudPart,
  type StampedPart,
  type VolumePart,
} from './inventory.js';
import { matchParts, type Match } from './match.js';
import { checkDataVolumes, checkParts, zonesFor } from './refusals.js';

export interface SurveyRequest {
  pin: Pin;
  owner: Owner;
  /** Without it, all the name's parts are unused. */
  template?: ServerTemplate;
  /** The stable parts that the name is known to have had. */
  known?: PartId[];
  /** The kinds of stable part that the spec has. */
  kinds?: PartKind[];
  /** Fails if no new server could be built with the parts. */
  forBuild?: boolean;
  /** The zone that the server is to be built in, once that is chosen. */
  zone?: string;
}

export async function surveyParts(context: ActivityContext, request: SurveyRequest): Promise<PartsSurvey> {
  const { pin, owner, template, known = [], forBuild } = request;
  const cloud = await context.open(pin);
  const ofName = (await listStableParts(cloud, known, request.kinds)).filter(
    ({ stamp }) => stamp.server === owner.server,
  );
  const own = bestFirst(
    ofName.filter(({ stamp }) => isSameOwner(stamp, owner)),
    known,
  );
  const waste = await findWaste(cloud, own, request.zone);
  const usable = own.filter((part) => !waste.includes(part) && !isBeingDeleted(part));
  const matches = template ? await matchParts(cloud, template, usable) : [];
  const foreign = ofName.filter((part) => !own.includes(part) && !isBeingDeleted(part));

  const build = template && forBuild && foreign.length === 0 ? { cloud, owner, template } : undefined;
  if (build) await checkParts(build, matches, usable);
  const found = matches.flatMap(({ part }) => part ?? []);
  return {
    matched: matches.flatMap(({ part, index, named }) =>
      part ? { ...shown(part), index, named: named || undefined } : [],
    ),
    missing: matches.filter(({ part, named }) => !part && !named).map(({ kind, index }) => ({ kind, index })),
    unused: own.filter((part) => !found.includes(part)).map((part) => asUnused(part, waste.includes(part))),
    foreign: foreign.map((part) => ({ ...shown(part), owner: part.stamp })),
    counted: matches.reduce((sum, match) => addAmounts(sum, quotaOf(match, template)), {}),
    zones: build && (await zonesFor(build, found.filter(isVolume))),
  };
}

/**
 * For a pool, before it removes a member in order to build it again. It leaves out the kept volumes of names that the
 * pool has no room for. Gives the stable parts that it looked at.
 */
export async function checkPartsOfPool(
  cloud: Cloud,
  template: ServerTemplate,
  { installation, name, capacity }: { installation: string; name: string; capacity: number },
): Promise<StampedPart[]> {
  const all = (await listStableParts(cloud)).filter(
    ({ stamp }) => stamp.installation === installation && stamp.pool === name,
  );
  const inView = all.filter(
    (part) => deviceIdsOf(part).length > 0 || (parseMemberName(part.stamp.server)?.slot ?? 0) < capacity,
  );
  const byName = new Map<string, VolumePart[]>();
  for (const part of bestFirst(inView, [])) {
    if (isVolume(part) && part.stamp.id)
      byName.set(part.stamp.server, [...(byName.get(part.stamp.server) ?? []), part]);
  }
  const checked = new Set<string>();
  for (const volumes of byName.values()) {
    const wanted = volumes.filter((it) =>
      template.volumes?.some((entry) => isDataVolume(entry) && entry.name === it.name),
    );
    // Members are mostly alike, and the checks ask Cinder.
    const likeness = wanted
      .map(({ name, stamp, volume }) => [name, stamp?.asked, stamp?.zone, volume.sizeGb, volume.type, volume.zone])
      .join();
    if (checked.has(likeness)) continue;
    checked.add(likeness);
    await checkDataVolumes({ cloud, template }, wanted);
    await zonesFor({ cloud, template }, wanted);
  }
  return inView;
}

const isVolume = <T extends CloudPart>(part: T): part is T & VolumePart => part.kind === 'volume';
const isBeingDeleted = (part: CloudPart): boolean => isVolume(part) && part.volume.status === 'deleting';

function shown({ kind, id, name }: CloudPart): Pick<CloudPart, 'kind' | 'id' | 'name'> {
  return { kind, id, name };
}

function asUnused(part: StampedPart, isWaste: boolean): UnusedPart {
  return {
    ...shown(part),
    createdAtMs: createdAtMsOf(resourceOf(part)),
    ...(isVolume(part) && { onDelete: part.stamp.onDelete, isWaste: isWaste || undefined }),
  };
}

/** Of twins: the one with data, else the one in use, else the one that is known. The rest only makes the order steady. */
function bestFirst(parts: StampedPart[], known: readonly PartId[]): StampedPart[] {
  const isInUse = (part: CloudPart): boolean =>
    deviceIdsOf(part).length > 0 || (part.kind === 'address' && part.floatingIp.portId !== undefined);
  const rankOf = (part: StampedPart): number =>
    part.stamp.id ? 0 : isInUse(part) ? 1 : known.some(({ id }) => id === part.id) ? 2 : 3;
  return parts.toSorted((a, b) => rankOf(a) - rankOf(b) || a.id.localeCompare(b.id));
}

/** The blank volumes that no server will use. `own` has the best first. */
async function findWaste(cloud: Cloud, own: StampedPart[], serverZone: string | undefined): Promise<StampedPart[]> {
  const volumes = own.filter(isVolume);
  const blank = volumes.filter(({ stamp, volume }) => !stamp.id && volume.serverIds.length === 0);
  const zone = blank.length > 0 ? await findVolumeZone(cloud, serverZone) : undefined;
  const unfit = blank.filter(({ volume }) => /^(error|deleting)/.test(volume.status) || (zone && volume.zone !== zone));
  const fit = volumes.filter((part) => !unfit.includes(part));
  return blank.filter((part) => fit.find(({ name }) => name === part.name) !== part);
}

function quotaOf({ part, named, index }: Match, template: ServerTemplate | undefined): Amounts {
  if (!part || named) return {};
  if (part.kind !== 'volume') return part.kind === 'port' ? { ports: 1 } : { floatingIps: 1 };
  const entry = template?.volumes?.[index];
  return { volumes: 1, gigabytes: Math.min(part.volume.sizeGb, entry && isDataVolume(entry) ? entry.sizeGb : 0) };
}
