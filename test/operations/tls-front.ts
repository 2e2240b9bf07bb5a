import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http2 from 'node:http2';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { closeAfterTest } from '../support/muster-hooks.js';
import { succeed, tempFolder } from './support.js';

export type Certificates = Awaited<ReturnType<typeof makeCertificates>>;

/** A new authority, with certificates for the server `temporal.test` and for a client. */
export async function makeCertificates() {
  const cwd = await tempFolder();
  const issue = async (name: string, ...more: string[]) => {
    const [cert, key] = [join(cwd, `${name}.pem`), join(cwd, `${name}.key`)];
    const newKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', key];
    await succeed('openssl', ['req', '-x509', ...newKey, '-subj', `/CN=${name}`, '-out', cert, ...more]);
    return { cert, key };
  };
  const ca = await issue('ca');
  const leaf = ['-CA', ca.cert, '-CAkey', ca.key, '-addext', 'basicConstraints=CA:FALSE'];
  const server = await issue('server', ...leaf, '-addext', 'subjectAltName=DNS:temporal.test');
  return { ca: ca.cert, server, client: await issue('client', ...leaf) };
}

interface Demands {
  clientCertificate?: boolean;
  apiKey?: string;
  /** Answers the calls whose path matches with this status. */
  refuse?: { calls: RegExp; status: keyof typeof STATUS; message?: string };
  /** Sees the path of each call. */
  onCall?: (path: string) => void;
  /** Changes each piece of an answer in place. */
  edit?: (bytes: Buffer) => void;
}

const STATUS = { permissionDenied: '7', unimplemented: '12', unavailable: '14', unauthenticated: '16' };

/** Ends TLS before a plain Temporal, and checks what a secured one would. Gives its address. */
export async function startTlsFront(target: string, certificates: Certificates, demands: Demands = {}) {
  const upstream = http2.connect(`http://${target}`);
  const server = http2.createSecureServer({
    cert: readFileSync(certificates.server.cert),
    key: readFileSync(certificates.server.key),
    ca: readFileSync(certificates.ca),
    requestCert: demands.clientCertificate,
    rejectUnauthorized: demands.clientCertificate,
  });

  server.on('stream', (stream, headers) => {
    stream.on('error', () => undefined);
    demands.onCall?.(headers[':path']!);
    const refuse = (status: string, message = 'not allowed') => {
      const answer = { 'content-type': 'application/grpc', 'grpc-status': status, 'grpc-message': message };
      stream.respond(answer, { endStream: true });
    };
    if (demands.apiKey && headers.authorization !== `Bearer ${demands.apiKey}`) refuse(STATUS.unauthenticated);
    else if (demands.refuse?.calls.test(headers[':path']!))
      refuse(STATUS[demands.refuse.status], demands.refuse.message);
    else relay(stream, upstream.request({ ...headers, ':scheme': 'http' }), demands.edit);
  });

  await once(server.listen(0, '127.0.0.1'), 'listening');
  closeAfterTest({ close: async () => void (server.close(), upstream.destroy()) });
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function relay(stream: http2.ServerHttp2Stream, call: http2.ClientHttp2Stream, edit?: Demands['edit']) {
  let trailers = {};
  stream.pipe(call);
  stream.on('close', () => call.close(http2.constants.NGHTTP2_CANCEL));
  call.on('error', () => stream.destroy());
  call.on('trailers', (received) => (trailers = received));
  call.on('response', (headers) => {
    if (stream.destroyed) return;
    if ('grpc-status' in headers) return stream.respond(headers, { endStream: true });
    stream.respond(headers, { waitForTrailers: true });
    stream.on('wantTrailers', () => stream.sendTrailers(trailers));
    if (edit) call.on('data', edit);
    call.pipe(stream);
  });
}
