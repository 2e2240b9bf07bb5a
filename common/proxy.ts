// Which proxy, if any, a request to a cloud or a webhook goes through.
import { BlockList, isIP } from 'node:net';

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
  if (!proxy || settings.bypass.some((rule) => bypasses(rule, host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

function bypasses(rule: string, host: string, port: string): boolean {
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
