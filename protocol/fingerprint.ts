import type { ServerTemplate } from '../model/schema/server.js';

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value ?? null, (_key, item: unknown) =>
    item === null || typeof item !== 'object' || Array.isArray(item)
      ? item
      : Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))),
  );
}

/**
 * Sixteen hex digits that tell values apart; not for security. Workflows have no crypto module.
 * Fingerprints are stamped on servers, so this function must never change.
 */
export function fingerprint(value: unknown): string {
  const text = canonicalJson(value);
  // In a workflow each use of a global is slow, and user data is long.
  const { imul } = Math;
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    low = imul(low ^ code, 0x01000193);
    high = imul(((high << 13) | (high >>> 19)) ^ code, 0x85ebca6b);
  }
  return [high, low].map((half) => (half >>> 0).toString(16).padStart(8, '0')).join('');
}

/** Workflows ask for a template's fingerprint at every turn, and user data can be long. */
const templateFingerprints = new WeakMap<ServerTemplate, string>();

/** A server built from one template needs no replacing to match another with the same fingerprint. See also in-place.ts. */
export function templateFingerprint(template: ServerTemplate): string {
  const known = templateFingerprints.get(template) ?? computeTemplateFingerprint(template);
  templateFingerprints.set(template, known);
  return known;
}

function computeTemplateFingerprint(template: ServerTemplate): string {
  const { register, ...rest } = template;
  const volumes = template.volumes?.map((volume) => ({ ...volume, onDelete: undefined }));
  const ironic = register?.ironic && { ...register.ironic, driverInfo: undefined };
  const fixed = Object.entries({ ...rest, volumes, ironic, webhook: register?.webhook, custom: register?.custom })
    // Writing out an empty default, or a list of one, changes nothing.
    .filter(([, value]) => value && !(typeof value === 'object' && Object.keys(value).length === 0))
    .map(([key, value]): [string, unknown] => [key, Array.isArray(value) && value.length === 1 ? value[0] : value]);
  return fingerprint(Object.fromEntries(fixed));
}
