// Pieces for making the fault proxy speak as a cloud does.
import type { Server } from './cloud.js';
import { fault, type LoggedRequest } from './fault-proxy.js';

export const SERVER_READS = { service: 'compute', method: 'GET', path: /^\/servers\// } as const;
export const VOLUME_CREATE = { service: 'volume', method: 'POST', path: '/volumes' } as const;
export const ADDRESS_CREATE = { service: 'network', method: 'POST', path: '/floatingips' } as const;

/** Nova's and Cinder's error body. */
export const refusal = (code: number, kind: string, message: string, headers?: Record<string, string>) =>
  fault.answer(code, { [kind]: { code, message } }, headers);

export const neutronRefusal = (code: number, type: string, message: string) =>
  fault.answer(code, { NeutronError: { type, message, detail: '' } });

/** Changes each server in place, in a list and in a read by id alike. */
export const editServers = (edit: (server: Server, request: LoggedRequest) => unknown) =>
  fault.transform<{ server?: Server; servers?: Server[] }>(({ server, servers = [] }, request) => {
    for (const each of server ? [server] : servers) edit(each, request);
  });

export const sentServer = ({ body }: LoggedRequest) => (body as { server: Record<string, unknown> }).server;
