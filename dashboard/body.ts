import { createHash } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { gzipSync } from 'node:zlib';

/** An answer that is made once and sent many times. */
export interface Body {
  type: string;
  etag: string;
  plain: Buffer;
  gzipped?: Buffer;
}

export function bodyOf(type: string, content: string | Buffer): Body {
  const etag = `W/"${createHash('sha256').update(content).digest('base64url')}"`;
  return { type, etag, plain: Buffer.from(content) };
}

export function sendBody({ headers }: IncomingMessage, response: ServerResponse, body: Body): void {
  response.setHeader('etag', body.etag).setHeader('vary', 'accept-encoding');
  if (headers['if-none-match'] === body.etag) return void response.writeHead(304).end();
  const takesGzip = /\bgzip\b/.test(String(headers['accept-encoding']));
  const bytes = takesGzip ? (body.gzipped ??= gzipSync(body.plain)) : body.plain;
  if (takesGzip) response.setHeader('content-encoding', 'gzip');
  response.writeHead(200, { 'content-type': `${body.type}; charset=utf-8`, 'content-length': bytes.length }).end(bytes);
}
