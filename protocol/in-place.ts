// The settings of a template that change on a running server, with no replacement. Today that is Ironic's `driverInfo`.
// `templateFingerprint` leaves them out, and a pool passes them to its members without looking inside.
import type { IronicRegistration, ServerTemplate } from '../model/spec.js';
import { fingerprint } from './fingerprint.js';

export interface InPlaceSettings {
  driverInfo: IronicRegistration['driverInfo'];
  /** A fingerprint of the rest of the Ironic registration. `driverInfo` suits only members with the same driver. */
  driverInfoFor?: string;
}

/** The settings as the template has them, to compare or measure. */
export function inPlaceValuesOf({ register }: ServerTemplate): unknown[] {
  return [register?.ironic?.driverInfo];
}

/** The settings as a pool sends them. */
export function inPlaceSettingsOf(template: ServerTemplate): InPlaceSettings {
  const ironic = template.register?.ironic;
  return { driverInfo: ironic && (ironic.driverInfo ?? {}), driverInfoFor: ironic && driverFingerprint(ironic) };
}

/** False for an outdated member whose registration the settings would break. */
export function suitsTemplate({ driverInfoFor }: InPlaceSettings, { register }: ServerTemplate): boolean {
  return !register?.ironic || driverInfoFor === undefined || driverInfoFor === driverFingerprint(register.ironic);
}

export function withInPlaceSettings(template: ServerTemplate, { driverInfo }: InPlaceSettings): ServerTemplate {
  const { register } = template;
  if (!register?.ironic || !driverInfo) return template;
  return { ...template, register: { ...register, ironic: { ...register.ironic, driverInfo } } };
}

function driverFingerprint(ironic: IronicRegistration): string {
  return fingerprint({ ...ironic, driverInfo: undefined });
}
