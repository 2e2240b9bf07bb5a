// Which changes of a spec a running machine follows, and which need a new machine.
import type { Consent } from '../model/consent.js';
import { diffSpecs, type SpecChange } from '../model/diff.js';
import type { PlanChange } from '../model/reports.js';
import type { HostSpec, ServerTemplate, Spec } from '../model/spec.js';
import { nameSome } from '../model/text.js';
import { templateFingerprint } from './fingerprint.js';
import { imageFingerprint } from './host.js';
import { differsOnlyInPlace } from './in-place.js';

/** A plan holds each value twice, and has to fit in one payload. */
const MAX_VALUE_LENGTH = 1000;
/** A member that is outdated still takes these. `volumes` is in place only if nothing but `onDelete` differs. */
const REACHES_OUTDATED = /^server\.(volumes$|register\.ironic\.driverInfo\.)/;

/** Each change, with what an apply would do about it. */
export function planChanges(from: Spec, to: Spec, { replace }: Consent): PlanChange[] {
  // A protected resource drops `--replace`, and so changes its settings in place.
  const consent = { replace: replace && !from.protect && !to.protect };
  const forcing = new Set(changesNeedingNewMachine(from, to, consent).map(({ key }) => key));
  const effectOf = (key: string): PlanChange['effect'] => {
    if (forcing.has(key) || key === 'cloud') return 'new-machine';
    const waits = forcing.size > 0 && key.startsWith('server.') && !REACHES_OUTDATED.test(key);
    return waits ? 'with-new-machine' : 'in-place';
  };
  return diffSpecs(from, to).map(({ key, ...values }) => ({
    key,
    from: shortened(values.from),
    to: shortened(values.to),
    effect: effectOf(key),
  }));
}

function shortened(value: unknown): unknown {
  const text = typeof value === 'string' ? value : JSON.stringify(value ?? null);
  return text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}...` : value;
}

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
