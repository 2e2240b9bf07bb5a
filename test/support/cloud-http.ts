import http from 'node:http';
import { buffer } from 'node:stream/consumers';

export type Service =
  'identity' | 'compute' | 'image' | 'network' | 'volume' | 'baremetal' | 'load-balancer' | 'placement';

export interface RawReply {
  status: number;
  headers: http.IncomingHttpHeaders;
  body: Buffer;
}

export type Catalog = { type: string; endpoints: { interface: string; url: string }[] }[];

/** One exchange on a connection of its own, as a reused one can be closed under us and look like an injected fault. */
export function send(url: string, method: string, headers: http.OutgoingHttpHeaders, body?: Buffer): Promise<RawReply> {
  return new Promise((resolve, reject) => {
    const request = http.request(url, { method, headers, agent: false }, (reply) => {
      buffer(reply).then((body) => resolve({ status: reply.statusCode!, headers: reply.headers, body }), reject);
    });
    request.on('error', reject).end(body);
  });
}

/** JSON if it is JSON, else the text; `undefined` if empty. */
export function parseBody(body: Buffer): unknown {
  const text = body.toString();
  try {
    return JSON.parse(text);
  } catch {
    return text || undefined;
  }
}

/** The public URL of each service in a token's catalog. */
export function endpointsOf(catalog: Catalog): [Service, string][] {
  return catalog.flatMap(({ type, endpoints }) => {
    const service = (/^(volume|block-storage)/.test(type) ? 'volume' : type) as Service;
    const endpoint = endpoints.find((each) => each.interface === 'public');
    return endpoint ? [[service, endpoint.url.replace(/\/$/, '')] as [Service, string]] : [];
  });
}
