import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf } from '../common/errors.js';
import { LOOPBACK } from '../common/ports.js';
import { StartupError } from '../common/startup-error.js';

export interface Probes {
  /** Why the worker is taking no work, or undefined if it is ready. */
  whyUnready(): Promise<string | undefined>;
  /** In Prometheus's text format. */
  metrics(): Promise<string>;
}

export interface Endpoints {
  port: number;
  close(): Promise<void>;
}

export async function serveEndpoints(
  { host = LOOPBACK, port }: { host?: string; port: number },
  probes: Probes,
): Promise<Endpoints> {
  const server = createServer((request, response) => {
    void answer(request.url?.split('?')[0], probes)
      .catch((error: unknown) => [500, `${messageOf(error)}\n`] as const)
      .then(([status, body]) => response.writeHead(status, { 'content-type': 'text/plain; version=0.0.4' }).end(body));
  });
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    throw new StartupError(`Cannot serve health and metrics (${messageOf(cause)}). Choose another --listen.`, {
      cause,
    });
  });
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

async function answer(path: string | undefined, probes: Probes): Promise<[status: number, body: string]> {
  switch (path) {
    case '/healthz': // does not depend on Temporal: restarting workers would not mend its outage
      return [200, 'ok\n'];
    case '/readyz': {
      const reason = await probes.whyUnready();
      return [reason ? 503 : 200, `${reason ?? 'ok'}\n`];
    }
    case '/metrics':
      return [200, await probes.metrics()];
    default:
      return [404, 'Try /healthz, /readyz or /metrics.\n'];
  }
}
