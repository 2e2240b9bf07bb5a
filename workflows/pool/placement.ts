// How the members that exist measure against a spec that is not applied yet.
import type { Consent } from '../../model/consent.js';
import { memberRef } from '../../model/ref.js';
import type { GoingMachine } from '../../model/reports.js';
import type { PoolSpec } from '../../model/spec.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { differsOnlyInPlace } from '../../protocol/in-place.js';
import { MAX_GOING_LISTED } from '../../protocol/losses.js';
import type { CurrentPlacement, PreviewHints } from '../../protocol/preview.js';
import { foretellRemovals } from './foretell.js';
import { isLeaving, isUnsure, listMembers } from './members.js';
import { standingOf } from './observe.js';
import type { Standing } from './situation.js';
import type { PoolContext } from './state.js';

export function placementOf(
  pool: PoolContext,
  spec: PoolSpec,
  { replace, imageId }: Consent & PreviewHints,
): CurrentPlacement | undefined {
  const { data } = pool;
  if (!data.discovered) return undefined;
  const server = differsOnlyInPlace(pool.spec.server, spec.server, { replace }) ? pool.spec.server : spec.server;
  const template = templateFingerprint(server);
  const isSameTemplate = template === templateFingerprint(pool.spec.server);
  // A protection calls off a rollout that is under way.
  const replaces = replace === true || (data.rolloutTemplate === template && !spec.protect);
  const placed = listMembers(data.members).filter((member) => !isLeaving(member) && member.state !== 'waiting');
  const current = placed.filter((member) => member.template === template);
  const images: Record<string, number> = {};
  for (const { image } of current) if (image) images[image] = (images[image] ?? 0) + 1;
  const rollout = {
    rolloutTemplate: replaces ? template : undefined,
    ...(isSameTemplate
      ? { imageId: imageId ?? data.imageId, rolloutImages: replace ? Object.keys(images) : data.rolloutImages }
      : { imageId: undefined, rolloutImages: undefined }),
  };
  return {
    placed: placed.length,
    outdated: placed.filter((member) => !isUnsure(member) && member.template !== template).length,
    images,
    drifted: current.filter(({ drifted }) => drifted).map(({ slot }) => memberRef(pool.spec.name, slot)),
    leased: placed.filter(({ lease }) => lease).length || undefined,
    replaces,
    going: goingOf(spec.name, standingOf({ ...spec, server }, { ...data, ...rollout }, Date.now())),
    avoided: isSameTemplate ? data.avoided : {},
  };
}

function goingOf(pool: string, standing: Standing): CurrentPlacement['going'] {
  const { deleted, replaced } = foretellRemovals(standing);
  const firstOf = (slots: number[], action: GoingMachine['action']): GoingMachine[] =>
    slots.slice(0, MAX_GOING_LISTED).map((slot) => ({ ref: memberRef(pool, slot), action }));
  const first = [...firstOf(deleted, 'delete'), ...firstOf(replaced, 'replace')].slice(0, MAX_GOING_LISTED);
  return { first, deleted: deleted.length };
}
