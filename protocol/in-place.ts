// What changes on a running server, with no replacement: its settings, and all that is under `register`. A member that
// is outdated in some other way keeps what it was built with, and takes only Ironic's `driverInfo` and `onDelete`.
import { BUILT_IN_REGISTRIES } from '../model/built-in-registries.js';
import type { Consent } from '../model/consent.js';
import { isDataVolume, onDeleteOf, type OnDelete } from '../model/parts.js';
import type { IronicRegistration, ServerTemplate } from '../model/spec.js';
import { registrationsOf, type Registration } from '../model/template.js';
import { canonicalJson, fingerprint, templateFingerprint } from './fingerprint.js';

export type Settings = Pick<ServerTemplate, 'securityGroups' | 'metadata' | 'tags'>;
/** For each setting: groups, metadata keys or tags. */
export type SettingNames = Partial<Record<keyof Settings, string[]>>;

export interface InPlaceSettings {
  onDelete?: Record<string, OnDelete>;
  /** Absent from workers of the first release. */
  settings?: Settings;
  /** During a rollout: the only templates whose members take `settings`. The others are to be replaced. */
  settingsFor?: string[];
  driverInfo: IronicRegistration['driverInfo'];
  /** A fingerprint of the rest of the Ironic registration. `driverInfo` suits only members with the same driver. */
  driverInfoFor?: string;
  /** The pool's registries, and its template's fingerprint. Absent from workers of the first release. */
  registries?: Pick<ServerTemplate, 'register'> & { template: string };
}

/** The settings that every member takes, to compare or measure. */
export function inPlaceValuesOf(template: ServerTemplate): unknown[] {
  const onDelete = onDeleteOf(template);
  return [template.register?.ironic?.driverInfo, ...(onDelete ? [onDelete] : [])];
}

/** The settings as a pool sends them. */
export function inPlaceSettingsOf(template: ServerTemplate): InPlaceSettings {
  const ironic = template.register?.ironic;
  return {
    onDelete: onDeleteOf(template),
    settings: settingsOf(template),
    driverInfo: ironic && (ironic.driverInfo ?? {}),
    driverInfoFor: ironic && driverFingerprint(ironic),
    registries: { register: template.register, template: templateFingerprint(template) },
  };
}

/** False for an outdated member whose registration the settings would break. */
export function suitsTemplate({ driverInfoFor }: InPlaceSettings, { register }: ServerTemplate): boolean {
  return !register?.ironic || driverInfoFor === undefined || driverInfoFor === driverFingerprint(register.ironic);
}

export function withInPlaceSettings(own: ServerTemplate, { driverInfo, onDelete }: InPlaceSettings): ServerTemplate {
  const template = withOnDelete(own, onDelete);
  const { register } = template;
  if (!register?.ironic || !driverInfo) return template;
  return { ...template, register: { ...register, ironic: { ...register.ironic, driverInfo } } };
}

/** `otherwise` is for the volumes that `onDelete` lacks. Without it they stay as they are. */
export function withOnDelete(
  template: ServerTemplate,
  onDelete: InPlaceSettings['onDelete'],
  otherwise?: OnDelete,
): ServerTemplate {
  if (!onDelete || !template.volumes) return template;
  const volumes = template.volumes.map((volume) => {
    const wanted = isDataVolume(volume) && (Object.hasOwn(onDelete, volume.name) ? onDelete[volume.name] : otherwise);
    return wanted ? { ...volume, onDelete: wanted } : volume;
  });
  return { ...template, volumes };
}

/** A member's template with its pool's registries and settings, if that makes it the pool's template. */
export function withPoolSettings(own: ServerTemplate, order: InPlaceSettings): ServerTemplate | undefined {
  const { registries, settings, settingsFor, onDelete } = order;
  const takesSettings = settings && (settingsFor?.includes(templateFingerprint(own)) ?? true);
  const template = { ...own, ...(takesSettings && settingsOf(settings)), register: registries?.register };
  return registries && templateFingerprint(template) === registries.template
    ? withOnDelete(template, onDelete)
    : undefined;
}

export function settingsOf({ securityGroups, metadata, tags }: Settings): Settings {
  return { securityGroups, metadata, tags };
}

function changedSettings(a: Settings, b: Settings): (keyof Settings)[] {
  const valueOf = (setting: object = {}): string => canonicalJson(Object.keys(setting).length > 0 ? setting : null);
  return (['securityGroups', 'metadata', 'tags'] as const).filter((key) => valueOf(a[key]) !== valueOf(b[key]));
}

/** Adds what `from` had asked for in each setting that differs. Of all that, a server loses what the spec no longer has. */
export function withFormerSettings(
  former: SettingNames | undefined,
  from: Settings,
  to: Settings,
): SettingNames | undefined {
  const names = {
    securityGroups: groupsOrDefault(from.securityGroups),
    metadata: Object.keys(from.metadata ?? {}),
    tags: from.tags ?? [],
  };
  const changed = changedSettings(from, to).map((key) => [
    key,
    [...new Set([...(former?.[key] ?? []), ...names[key]])],
  ]);
  return changed.length > 0 ? { ...former, ...(Object.fromEntries(changed) as SettingNames) } : former;
}

/** A spec without groups stands for the project's default group. */
export function groupsOrDefault(names: readonly string[] = []): readonly string[] {
  return names.length > 0 ? names : ['default'];
}

/** With `--replace`, a change of settings builds a new server, as programs use it to force one. */
export function differsOnlyInPlace(a: ServerTemplate, b: ServerTemplate, { replace }: Consent): boolean {
  if (replace || changedSettings(a, b).length === 0) return differsOnlyInRegistries(a, b);
  const restOf = (template: ServerTemplate): string =>
    templateFingerprint({ ...template, ...settingsOf({}), register: undefined });
  return restOf(a) === restOf(b);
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
