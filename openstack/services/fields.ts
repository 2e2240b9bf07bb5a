import { z } from 'zod';

/** A field that clouds leave out or set to null, depending on their version and policy. */
export function orElse<T, const F>(schema: z.ZodType<T>, fallback: F): z.ZodType<T | F> {
  return schema.nullish().transform((value) => value ?? fallback);
}

export const text = orElse(z.string(), '');
export const flag = orElse(z.boolean(), false);
export const count = orElse(z.coerce.number(), 0);

/** Services say "none" with null, with an empty string or by leaving the field out. */
export const optionalText = z
  .string()
  .nullish()
  .transform((value) => value || undefined);

export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

export function recordOf<T>(value: z.ZodType<T>): z.ZodType<Record<string, T>> {
  return z
    .record(z.string(), value)
    .nullish()
    .transform((entries) => entries ?? {});
}

export const metadata = recordOf(z.coerce.string());

/** OpenStack's times are UTC, but some lack the zone, and JavaScript would take those for local time. */
export function parseTimeMs(time: string): number {
  return Date.parse(/(Z|[+-]\d\d:?\d\d)$/i.test(time) ? time : `${time}Z`);
}

/** An ISO 8601 time in UTC. */
export const optionalTime = optionalText.transform((time) => {
  const ms = time === undefined ? NaN : parseTimeMs(time);
  return Number.isNaN(ms) ? undefined : new Date(ms).toISOString();
});

export interface Quota {
  /** Null is unlimited. */
  limit: number | null;
  used: number;
}

export function quota(limit: number, used: number): Quota {
  return { limit: limit < 0 ? null : limit, used: Math.max(used, 0) };
}

/** The `/limits` document of Nova and Cinder, as a function that picks one quota from it. */
export const absoluteLimits = z
  .object({ limits: z.object({ absolute: z.record(z.string(), z.coerce.number()) }) })
  .transform(({ limits: { absolute } }) => {
    return (limit: string, used = '') => quota(absolute[limit] ?? -1, absolute[used] ?? 0);
  });

export function looksLikeUuid(value: string): boolean {
  return /^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$/i.test(value);
}
