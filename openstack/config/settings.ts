import { ConfigError } from '../errors.js';
import { isHttpUrl, withoutTrailingSlash } from '../http/url.js';
import type { Mapping, Value } from './yaml.js';

const OLD_NAMES: [RegExp, string][] = [
  [/^tenant_(id|name)$/, 'project_$1'],
  [/^auth_plugin$/, 'auth_type'],
  [/^auth_token$/, 'token'],
  [/^user_name$/, 'username'],
  [/^cloud$/, 'profile'],
  [/endpoint_type$/, 'interface'],
  [/_endpoint$/, '_endpoint_override'],
];

/** One layer of settings under their present names, with the keys of `auth` as `auth.KEY`, and nothing that is empty. */
export function flatten(entry: Mapping, prefix = ''): Mapping {
  const renamed: Mapping = new Map();
  const current: Mapping = new Map();
  for (const [written, given] of entry) {
    const key = written.trim().replaceAll('-', '_');
    const name = OLD_NAMES.reduce((result, [old, present]) => result.replace(old, present), key);
    const value = name === 'auth_type' ? given || 'none' : given;
    if (value === null || value === '') continue;
    if (name === 'auth' && !prefix && value instanceof Map) {
      flatten(value, 'auth.').forEach((inner, innerName) => current.set(innerName, inner));
    } else {
      (name === key ? current : renamed).set(prefix + name, value);
    }
  }
  return new Map([...renamed, ...current]);
}

/** A cloud's merged settings, read by type. No error shows a value, as a typo can put a password under any key. */
export class Settings {
  readonly #values: Mapping;

  constructor(
    readonly cloud: string,
    values: Mapping,
    readonly warn: (message: string) => void,
  ) {
    this.#values = values;
  }

  error(problem: string, remedy: string): ConfigError {
    return new ConfigError(`Cloud "${this.cloud}": ${problem}`, remedy);
  }

  /** Exactly as written. */
  secret(key: string): string | undefined {
    const value = this.#values.get(this.storedKey(key));
    return value === undefined ? undefined : this.scalar(key, value);
  }

  text(key: string): string | undefined {
    const text = this.secret(key)?.trim() || undefined;
    if (!text?.includes('{region_name}') || key === 'region_name') return text;
    const region = this.text('region_name');
    if (!region) throw this.error(`${key} depends on the region, and none is set.`, 'Set region_name.');
    return text.replaceAll('{region_name}', () => region);
  }

  /** A list, or one text with commas. */
  list(key: string): string[] | undefined {
    const items = [this.#values.get(key) ?? []]
      .flat()
      .flatMap((item) => this.scalar(key, item).split(','))
      .map((item) => item.trim())
      .filter(Boolean);
    return items.length > 0 ? items : undefined;
  }

  flag(key: string): boolean | undefined {
    const text = this.text(key);
    if (text === undefined) return undefined;
    if (/^(true|yes|on|y|1)$/i.test(text)) return true;
    if (/^(false|no|off|n|0)$/i.test(text)) return false;
    throw this.error(`${key} is neither true nor false.`, 'Write true or false. A CA file goes under cacert.');
  }

  url(key: string): string | undefined {
    const url = this.text(key);
    if (url === undefined) return undefined;
    if (isHttpUrl(url) && !/^[^/]*\/\/[^/]*@|[?#\s]/.test(url)) return withoutTrailingSlash(url);
    throw this.error(
      `${key} is not a plain http or https URL.`,
      'Write it like https://cloud.example:5000, without a user, password or query.',
    );
  }

  /** A key may sit under `auth` or beside it. For a key in both places, this picks what OpenStack's SDK picks. */
  private storedKey(key: string): string {
    const inner = `auth.${key}`;
    const outerWins = /project|domain|^token$/.test(key) && this.#values.has(key);
    return !outerWins && this.#values.has(inner) ? inner : key;
  }

  private scalar(key: string, value: Value): string {
    if (typeof value === 'string') return value;
    throw this.error(`${key} must be text.`, 'If the value starts with { or [, put it in single quotes.');
  }
}
