// A change of spec that a server follows without being replaced. protocol/in-place.ts says which changes those are.
import type { Consent } from '../../model/consent.js';
import type { ServerTemplate } from '../../model/spec.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { differsOnlyInPlace, differsOnlyInRegistries, withFormerSettings } from '../../protocol/in-place.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import type { Attempt, ServerContext } from './state.js';

/** The first release built a new server for such a change. This may add a marker, so a query must not ask it. */
export function registriesChangeInPlace(): boolean {
  return patchedInFormat2('registries-in-place');
}

/** This may add a marker too. A query asks `differsOnlyInPlace`. */
export function changesInPlace(from: ServerTemplate, to: ServerTemplate, consent: Consent): boolean {
  if (!differsOnlyInPlace(from, to, consent)) return false;
  return differsOnlyInRegistries(from, to) ? registriesChangeInPlace() : patchedInFormat2('settings-in-place');
}

/** For a server whose spec has just changed in such a way. */
export function noteInPlaceChange(
  { data, spec }: ServerContext,
  attempt: Attempt | undefined,
  from: ServerTemplate,
): void {
  data.isChangingInPlace = true;
  // The registry that found fault with the server may be the one that has changed.
  if (data.unhealthy) data.nudge ??= {};
  // The settings, and the registries of the first release, are part of the fingerprint.
  const [before, now] = [templateFingerprint(from), templateFingerprint(spec.server)];
  if (attempt?.template !== before || before === now) return;
  attempt.template = now;
  attempt.needsRestamp = true;
  attempt.formerSettings = withFormerSettings(attempt.formerSettings, from, spec.server);
}
