// What changes on a running server, with no replacement: all that is under `register`. A member that is outdated in
// some other way keeps the registries that it was built for, and takes only Ironic's `driverInfo`.
import { BUILT_IN_REGISTRIES } from '../model/built-in-registries.js';
import type { IronicRegistration, ServerTemplate } from '../model/spec.js';
import { registrationsOf, type Registration } from '../model/template.js';
import { canonicalJson, fingerprint, templateFingerprint } from './fingerprint.js';

export interface InPlaceSettings {
  driverInfo: IronicRegistration['driverInfo'];
  /** A fingerprint of the rest of the Ironic registration. `driverInfo` suits only members with the same driver. */
  driverInfoFor?: string;
  /** The pool's registries, and its template's fingerprint. Absent from workers of the first release. */
  registries?: Pick<ServerTemplate, 'register'> & { template: string };
}

/** The settings that every member takes, to compare or measure. */
export function inPlaceValuesOf({ register }: ServerTemplate): unknown[] {
  return [register?.ironic?.driverInfo];
}

/** The settings as a pool sends them. */
export function inPlaceSettingsOf(template: ServerTemplate): InPlaceSettings {
  const ironic = template.register?.ironic;
  return {
    driverInfo: ironic && (ironic.driverInfo ?? {}),
    driverInfoFor: ironic && driverFingerprint(ironic),
    registries: { register: template.register, template: templateFingerprint(template) },
  };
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

/** A member's template with its pool's registries, if that makes it the pool's template. */
export function withPoolRegistries(own: ServerTemplate, { registries }: InPlaceSettings): ServerTemplate | undefined {
  const template = { ...own, register: registries?.register };
  return registries && templateFingerprint(template) === registries.template ? template : undefined;
}

/** A change of `driverInfo` does not count, as it needs nothing but a new `register`. */
export function differsInRegistries(a: ServerTemplate, b: ServerTemplate): boolean {
  const registriesOf = (template: ServerTemplate): string =>
    canonicalJson(registrationsOf(withInPlaceSettings(template, { driverInfo: {} })));
  return registriesOf(a) !== registriesOf(b);
}

export function differsOnlyInRegistries(a: ServerTemplate, b: ServerTemplate): boolean {
  const restOf = (template: ServerTemplate): string => templateFingerprint({ ...template, register: undefined });
  return differsInRegistries(a, b) && restOf(a) === restOf(b);
}

/** Whether `register` alone takes a server from one registration to the other. If not, it has to leave the first. */
export function isSamePlace(a: Registration, b: Registration): boolean {
  return canonicalJson(placeOf(a)) === canonicalJson(placeOf(b));
}

function placeOf({ registry, options }: Registration): unknown {
  switch (registry) {
    case BUILT_IN_REGISTRIES.ironic:
      return { ...options, driverInfo: undefined };
    case BUILT_IN_REGISTRIES.webhook:
      return options.url;
    // A running machine cannot change its cluster, and Octavia's driver moves a member without a gap.
    case BUILT_IN_REGISTRIES.kubernetes:
    case BUILT_IN_REGISTRIES.loadBalancer:
      return registry;
    default:
      return options;
  }
}

function driverFingerprint(ironic: IronicRegistration): string {
  return fingerprint({ ...ironic, driverInfo: undefined });
}
