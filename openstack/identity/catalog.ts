import { z } from 'zod';
import type { ServiceConfig } from '../config/cloud-config.js';
import { ConfigError } from '../errors.js';
import { isHttpUrl, withoutTrailingSlash } from '../http/url.js';
import type { ServiceName } from '../service-types.js';
import { listOf, optionalText, text } from '../services/fields.js';

export interface CatalogEntry {
  type: string;
  name: string;
  interface: string;
  region: string | undefined;
  url: string;
}

const endpoint = z.object({ interface: text, region_id: optionalText, region: optionalText, url: text });

export const catalogSchema: z.ZodType<CatalogEntry[]> = listOf(
  z.object({ type: text, name: text, endpoints: listOf(endpoint) }),
).transform((services) =>
  services.flatMap(({ type, name, endpoints }) =>
    endpoints
      .map((raw) => ({
        type,
        name,
        interface: raw.interface,
        region: raw.region_id ?? raw.region,
        url: withoutTrailingSlash(raw.url.trim()),
      }))
      .filter(({ url }) => isHttpUrl(url)),
  ),
);

/** Refuses to guess between regions: the order of a catalog can change, and work would move with it. */
export function findInCatalog(catalog: CatalogEntry[], wanted: ServiceConfig): CatalogEntry | undefined {
  const fitting = catalog.filter(
    ({ name, region }) => (wanted.name ?? name) === name && (wanted.region ?? region) === region,
  );
  const matches = wanted.types
    .flatMap((type) =>
      wanted.interfaces.map((side) => fitting.filter((entry) => entry.type === type && entry.interface === side)),
    )
    .find((entries) => entries.length > 0);
  const regions = new Set(matches?.flatMap(({ region }) => region ?? []));
  if (regions.size <= 1) return matches?.[0];
  throw new ConfigError(
    `The cloud has several regions and none is chosen: ${[...regions].sort().join(', ')}.`,
    'Set region_name (or OS_REGION_NAME, for a cloud from the environment) to one of them.',
  );
}

export function notInCatalog(service: ServiceName, catalog: CatalogEntry[], wanted: ServiceConfig): ConfigError {
  const place = (side: string, region?: string) => (region ? `${side} in ${region}` : side);
  const offered = catalog
    .filter(({ type }) => wanted.types.includes(type))
    .map((entry) => place(entry.interface, entry.region));
  const override = `${service.replaceAll('-', '_')}_endpoint_override`;
  if (offered.length === 0) {
    return new ConfigError(`The cloud has no ${service} service.`, `Use a cloud that has one, or set ${override}.`);
  }
  return new ConfigError(
    `The catalog has no ${service} endpoint that is ${place(wanted.interfaces.join(' or '), wanted.region)}` +
      `${wanted.name ? ` and named ${wanted.name}` : ''}. It has: ${[...new Set(offered)].join(', ')}.`,
    `Correct region_name or interface, or set ${override}.`,
  );
}
