// Which changes of a spec a running machine follows, and which need a new machine.
import type { Consent } from '../model/consent.js';
import { diffSpecs, type SpecChange } from '../model/diff.js';
import type { HostSpec, ServerTemplate, Spec } from '../model/spec.js';
import { nameSome } from '../model/text.js';
import { templateFingerprint } from './fingerprint.js';
import { imageFingerprint } from './host.js';
import { differsOnlyInPlace } from './in-place.js';

/** The changes that, each by itself, need a new server or a new deploy. */
export function changesNeedingNewMachine(from: Spec, to: Spec, consent: Consent): SpecChange[] {
  return diffSpecs(from, to).filter(({ key }) => {
    const [outer = '', inner = ''] = key.split('.');
    if (from.kind === 'Host' || to.kind === 'Host') {
      const changed = { ...from, [outer]: (to as HostSpec)[outer as keyof HostSpec] } as HostSpec;
      return imageFingerprint(changed) !== imageFingerprint(from as HostSpec);
    }
    if (outer !== 'server') return false;
    const changed = { ...from.server, [inner]: to.server[inner as keyof ServerTemplate] };
    const isSame = templateFingerprint(changed) === templateFingerprint(from.server);
    return !isSame && !differsOnlyInPlace(from.server, changed, consent);
  });
}

/** For a refusal. Empty if no key has changed, as when the machine is outdated already. */
export function describeKeysToReplace(from: Spec, to: Spec): string {
  return nameSome(changesNeedingNewMachine(from, to, {}).map(({ key }) => key));
}
