import { once } from 'node:events';
import { connect, createServer, type ServerHttp2Session } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { closeAfterTest } from '../support/muster-hooks.js';

export interface TemporalCall {
  /** Such as `QueryWorkflow`. */
  method: string;
  atMs: number;
  /** The request's protobuf, in which ids and queries can be read as they are. */
  request: string;
}

/** A loopback proxy in front of a test's Temporal, which logs each gRPC call of the program that is pointed at it. */
export async function startTemporalTap(target: string) {
  const calls: TemporalCall[] = [];
  const sessions = new Set<ServerHttp2Session>();
  const server = createServer().on('session', (session) => {
    const upstream = connect(`http://${target}`);
    sessions.add(session);
    upstream.on('error', () => session.destroy()).on('close', () => session.destroy());
    session.on('close', () => (sessions.delete(session), upstream.destroy()));
    session.on('stream', (stream, headers) => {
      const call = { method: headers[':path']!.split('/').at(-1)!, atMs: Date.now(), request: '' };
      calls.push(call);
      if (upstream.closed || upstream.destroyed) return session.destroy();
      const forwarded = upstream.request(headers).on('error', () => stream.destroy());
      let trailers = {};
      stream.on('error', () => undefined).on('close', () => forwarded.close());
      stream.on('data', (bytes) => (call.request += bytes.toString('latin1'))).pipe(forwarded);
      stream.on('wantTrailers', () => stream.sendTrailers(trailers));
      forwarded.on('trailers', (sent) => (trailers = sent));
      forwarded.on('response', (answer) => {
        const isWhole = 'grpc-status' in answer;
        if (!stream.destroyed && !stream.closed)
          stream.respond(answer, { endStream: isWhole, waitForTrailers: !isWhole });
        if (!isWhole) forwarded.pipe(stream);
      });
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return closeAfterTest({
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    calls,
    async close() {
      server.close();
      for (const session of sessions) session.destroy();
    },
  });
}
