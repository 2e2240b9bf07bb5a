import { ConfigError } from '../errors.js';

/** A filter that is undefined is left out. */
export type Query = Record<string, string | undefined>;

/** Builds a path in which each value is exactly one segment. */
export function path(literals: TemplateStringsArray, ...values: string[]): string {
  return String.raw(literals, ...values.map(segment));
}

function segment(value: string): string {
  // Encoding does not help with slashes and dots: web servers decode a slash before routing, and resolve dots.
  if (/^\.{0,2}$|\//.test(value)) {
    throw new ConfigError(
      `${JSON.stringify(value)} cannot be the name or id of an OpenStack resource.`,
      'Use a name or id that is not empty, is more than dots and has no slash.',
    );
  }
  // The round trip replaces lone surrogates, on which the encoder would throw.
  return encodeURIComponent(Buffer.from(value).toString());
}

export function queryString(query: Query = {}): string {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    // Services take an empty filter for no filter, and answer with everything.
    if (value === '') throw new ConfigError(`Cannot search by an empty ${name}.`, `Give a value for ${name}.`);
    if (value !== undefined) params.set(name, value);
  }
  return params.size > 0 ? `?${params.toString()}` : '';
}

export function withoutTrailingSlash(url: string): string {
  return url.replace(/\/+$/, '');
}

export function isHttpUrl(url: string): boolean {
  return /^https?:\/\//i.test(url) && URL.canParse(url);
}
