import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';

export interface Refusal {
  status: number;
  text: string;
}

/** The page may load its own files and nothing else, and may not make markup from a string. */
const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map((directive) => `${directive} 'none'`),
  "require-trusted-types-for 'script'",
];

export const SECURITY_HEADERS = {
  'content-security-policy': POLICY.join('; '),
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

/** `allowedNames` are in lower case. */
export function refusalOf({ method, headers }: IncomingMessage, allowedNames: string[]): Refusal | undefined {
  if (!isAllowedHost(headers.host ?? '', allowedNames)) {
    const text = 'The dashboard does not answer to this host name. To allow it, start it with --allow-host NAME.';
    return { status: 403, text };
  }
  if (method !== 'GET' && method !== 'HEAD') return { status: 405, text: 'The dashboard is read-only.' };
  // Another site could not read the answer, but could keep Temporal busy.
  if (headers['sec-fetch-site'] === 'cross-site' && headers['sec-fetch-dest'] !== 'document')
    return { status: 403, text: 'Other sites may only link to the dashboard.' };
  return undefined;
}

/** A site can point its own name at this machine, and then read the answers. It cannot do that with an address. */
function isAllowedHost(header: string, allowedNames: string[]): boolean {
  const [, bracketed, name = ''] = /^(?:\[(.+)\]|([^:]+))(?::\d+)?$/.exec(header.toLowerCase()) ?? [];
  return isIP(bracketed ?? name) !== 0 || name === 'localhost' || allowedNames.includes(name);
}
