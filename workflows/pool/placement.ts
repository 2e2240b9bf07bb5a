// How the members that exist measure against a spec that is not applied yet.
import type { Consent } from '../../model/consent.js';
import { memberRef } from '../../model/ref.js';
import type { PoolSpec } from '../../model/spec.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { differsOnlyInPlace } from '../../protocol/in-place.js';
import type { CurrentPlacement } from '../../protocol/preview.js';
import { isLeaving, isUnsure, listMembers } from './members.js';
import type { PoolContext } from './state.js';

export function placementOf(
  pool: PoolContext,
  { server }: PoolSpec,
  { replace }: Consent,
): CurrentPlacement | undefined {
  const { data } = pool;
  if (!data.discovered) return undefined;
  const template = templateFingerprint(
    differsOnlyInPlace(pool.spec.server, server, { replace }) ? pool.spec.server : server,
  );
  const placed = listMembers(data.members).filter((member) => !isLeaving(member) && member.state !== 'waiting');
  const current = placed.filter((member) => member.template === template);
  const images: Record<string, number> = {};
  for (const { image } of current) if (image) images[image] = (images[image] ?? 0) + 1;
  return {
    placed: placed.length,
    outdated: placed.filter((member) => !isUnsure(member) && member.template !== template).length,
    images,
    drifted: current.filter(({ drifted }) => drifted).map(({ slot }) => memberRef(pool.spec.name, slot)),
    leased: placed.filter(({ lease }) => lease).length || undefined,
    replaces: replace === true || data.rolloutTemplate === template,
    avoided: template === templateFingerprint(pool.spec.server) ? data.avoided : {},
  };
}
