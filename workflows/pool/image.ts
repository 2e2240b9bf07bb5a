// An image's name can be pointed at a new image. Members with the old one then count as outdated, and `--replace` rolls them.
import type { PoolSpec } from '../../model/spec.js';
import type { NamedImage } from '../../protocol/audit.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { changesInPlace } from '../server/in-place.js';
import { lookUpImage } from '../server/resolve-names.js';
import { differsFrom, isLeaving } from './members.js';
import { buildOf } from './observe.js';
import { noteChange, type PoolContext } from './state.js';

/** For the audit, which compares it with Glance. */
export function believedImage({ data, spec }: PoolContext): NamedImage | undefined {
  const hasUse = Object.values(data.members).some(({ image }) => image);
  return hasUse ? { name: spec.server.image, id: data.imageId } : undefined;
}

/** The pool may have learned of a later image since it gave `believed`, and then ignores this. */
export function correctImage(pool: PoolContext, believed: NamedImage, id: string): void {
  const { data, spec, progress } = pool;
  if (believed.name !== spec.server.image || believed.id !== data.imageId || id === data.imageId) return;
  if (data.imageId) progress.addEvent(`Image "${believed.name}" is now ${id}.`);
  data.imageId = id;
  expireResolution(pool);
  noteChange(data);
}

/** For `--replace`, whose consent covers the images that are old now, and no later one. */
export function checkImage(pool: PoolContext, { server }: PoolSpec): Promise<boolean> | undefined {
  const believed = believedImage(pool);
  const isSame = templateFingerprint(server) === templateFingerprint(pool.spec.server);
  if (!believed || !(isSame || changesInPlace(pool.spec.server, server, { replace: true }))) return undefined;
  return lookUpImage(pool.pin, believed.name).then((answer) => {
    if (answer?.id) correctImage(pool, believed, answer.id);
    pool.data.rolloutImages = oldImagesOf(pool);
    return answer !== undefined;
  });
}

function oldImagesOf({ data, spec }: PoolContext): string[] {
  const build = buildOf(spec, data);
  const current = Object.values(data.members).filter(
    (member) => member.template === build.template && !isLeaving(member),
  );
  return [...new Set(current.flatMap((member) => (differsFrom(build, member) && member.image) || []))];
}

/** The next member is built from what the names stand for then, as `muster plan` shows them. */
export function expireResolution({ data: { resolution } }: PoolContext): void {
  if (resolution) resolution.freshUntilMs = 0;
}
