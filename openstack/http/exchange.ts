import type { Dispatcher } from 'undici';
import { NetworkError, type NetworkErrorKind, type RequestLabel } from '../errors.js';
import { oneLine } from './error-body.js';
import type { RawReply } from './reply.js';

export interface WireRequest extends RequestLabel {
  url: URL;
  headers: Record<string, string>;
  body: Buffer | undefined;
  timeoutMs: number;
  sendByMs: number | undefined;
}

/** A page of 1,000 servers takes a few MiB. */
const MAX_BODY_MIB = 64;

const TLS_CODE = /CERT|SSL|TLS|EPROTO|UNABLE_TO_|SELF_SIGNED|INVALID_CA/;

/**
 * One request and its whole answer. Only undici's lowest-level API tells when the connection is open and
 * the first byte is about to be written: the moment to check the deadline, and from which the request counts as sent.
 */
export function exchange(dispatcher: Dispatcher, request: WireRequest): Promise<RawReply> {
  const { url, method, headers, body, timeoutMs, sendByMs = Infinity } = request;
  return new Promise((resolve, reject) => {
    let sent = false;
    let failure: NetworkError | undefined;
    let controller: Dispatcher.DispatchController | undefined;
    let head: Omit<RawReply, 'body'> = { status: 0, headers: {} };
    let size = 0;
    const chunks: Buffer[] = [];

    const fail = (kind: NetworkErrorKind, problem: string) => {
      if (failure) return;
      failure = new NetworkError(request, kind, problem, sent);
      clearTimeout(timer);
      reject(failure);
      controller?.abort(failure);
    };
    const checkDeadline = () => {
      if (Date.now() >= sendByMs) fail('deadline', 'was not sent, as its deadline had passed');
    };
    const timer = setTimeout(
      () => fail('timeout', `got no answer from ${url.host} in ${timeoutMs / 1000} s`),
      timeoutMs,
    );

    checkDeadline();
    if (failure) return;
    dispatcher.dispatch(
      { origin: url.origin, path: url.pathname + url.search, method, headers, body, headersTimeout: 0, bodyTimeout: 0 },
      {
        onRequestStart(started) {
          checkDeadline();
          // The caller has been told "not sent", perhaps long ago, so a late connection must stay unused.
          if (failure) return started.abort(failure);
          controller = started;
          sent = true;
        },
        onResponseStart(_controller, status, responseHeaders) {
          head = { status, headers: responseHeaders };
        },
        onResponseData(_controller, chunk) {
          size += chunk.length;
          if (size > MAX_BODY_MIB * 2 ** 20) fail('bad-response', `got an answer of over ${MAX_BODY_MIB} MiB`);
          else chunks.push(chunk);
        },
        onResponseEnd() {
          clearTimeout(timer);
          resolve({ ...head, body: Buffer.concat(chunks).toString() });
        },
        onResponseError(_controller, error: NodeJS.ErrnoException) {
          controller = undefined;
          const cause = oneLine(error.message || String(error.code), 200);
          if (TLS_CODE.test(String(error.code))) fail('tls', `failed in TLS with ${url.host}: ${cause}`);
          else if (sent) fail('dropped', `lost its connection to ${url.host}: ${cause}`);
          else fail('unreachable', `could not reach ${url.host}: ${cause}`);
        },
      },
    );
  });
}
