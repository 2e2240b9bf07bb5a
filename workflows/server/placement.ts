// How the server that exists measures against a spec that is not applied yet.
import type { Consent } from '../../model/consent.js';
import type { ServerSpec, ServerTemplate } from '../../model/spec.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { differsOnlyInPlace } from '../../protocol/in-place.js';
import type { CurrentPlacement } from '../../protocol/preview.js';
import { imageKey } from '../../protocol/sighting.js';
import { changesInPlace } from './in-place.js';
import type { ServerContext } from './state.js';

/** A query must not add a patch's marker. */
type Caller = 'apply' | 'query';

/** The fingerprint that a server must have now, if it is to suit this template without being replaced. */
export function suitingFingerprint(
  { data, spec }: ServerContext,
  template: ServerTemplate,
  consent: Consent,
  caller: Caller,
): string {
  // The spec that the server was built from suits it, also after a `--replace` that has not got far.
  if (data.attempt?.template === templateFingerprint(template)) return data.attempt.template;
  const isInPlace = caller === 'apply' ? changesInPlace : differsOnlyInPlace;
  return templateFingerprint(isInPlace(spec.server, template, consent) ? spec.server : template);
}

/** The server has been Ready, and cannot follow the spec in place. */
export function needsNewServer(server: ServerContext, spec: ServerSpec, caller: Caller): boolean {
  const { attempt } = server.data;
  if (!attempt?.protected || attempt.needsRollback) return false;
  return attempt.template !== suitingFingerprint(server, spec.server, {}, caller);
}

export function placementOf(
  server: ServerContext,
  spec: ServerSpec,
  { replace }: Consent,
): CurrentPlacement | undefined {
  const { attempt, avoided, discovered } = server.data;
  if (!discovered) return undefined;
  const takesQuota = server.reservation.hold?.granted || attempt?.created.server?.id;
  const placed = attempt && !attempt.needsRollback && takesQuota ? 1 : 0;
  const outdated = attempt?.template === suitingFingerprint(server, spec.server, { replace }, 'query') ? 0 : placed;
  const current = placed > outdated && attempt?.protected ? attempt : undefined;
  const images = current?.imageId ? { [imageKey(current.imageId)]: 1 } : undefined;
  const drifted = current?.drift && [server.ref];
  return { placed, outdated, images, drifted, replaces: replace === true || !attempt?.protected, avoided };
}
