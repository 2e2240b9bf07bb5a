import { BlockList, isIP } from 'node:net';
import { ConfigError } from '../errors.js';
import { isHttpUrl } from './url.js';

export interface ProxySettings {
  http?: string;
  https?: string;
  bypass: string[];
}

export function proxySettings(env: NodeJS.ProcessEnv): ProxySettings {
  const read = (name: string) => env[name.toLowerCase()]?.trim() || env[name]?.trim() || undefined;
  return {
    http: read('HTTP_PROXY'),
    https: read('HTTPS_PROXY'),
    bypass: (read('NO_PROXY') ?? '')
      .toLowerCase()
      .split(/[\s,]+/)
      .filter(Boolean),
  };
}

/** Not undici's own choice of proxy, which lacks the address ranges that Python's OpenStack clients honour. */
export function proxyFor(target: URL, settings: ProxySettings): string | undefined {
  const secure = target.protocol === 'https:';
  const proxy = secure ? settings.https : settings.http;
  const host = target.hostname.replace(/^\[|\]$/g, '');
  const port = target.port || (secure ? '443' : '80');
  if (!proxy || settings.bypass.some((rule) => matches(rule, host, port))) return undefined;
  const url = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (isHttpUrl(url)) return url;
  throw new ConfigError(
    `${secure ? 'HTTPS_PROXY' : 'HTTP_PROXY'} is not an http or https URL.`,
    'Write it like http://proxy.example:3128, or list the cloud in NO_PROXY.',
  );
}

function matches(rule: string, host: string, port: string): boolean {
  if (rule === '*') return true;
  if (rule.includes('/')) return inRange(rule, host);
  const [, name = rule, rulePort = port] = /^\[(.+)\](?::(\d+))?$/.exec(rule) ?? /^([^:]+):(\d+)$/.exec(rule) ?? [];
  const domain = name.replace(/^\*?\./, '');
  return rulePort === port && (host === domain || (!isIP(host) && host.endsWith(`.${domain}`)));
}

function inRange(range: string, host: string): boolean {
  const [network = '', bits = ''] = range.split('/');
  const version = isIP(host);
  if (!version || isIP(network) !== version || !/^\d+$/.test(bits)) return false;
  const [family, maxBits] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const list = new BlockList();
  list.addSubnet(network, Math.min(Number(bits), maxBits), family);
  return list.check(host, family);
}
