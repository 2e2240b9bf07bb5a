import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import type { Client } from '@temporalio/client';
import { Muster } from '../client/index.js';
import { Temporal } from '../client/temporal.js';
import { messageOf } from '../common/errors.js';
import { LOOPBACK } from '../common/ports.js';
import { StartupError } from '../common/startup-error.js';
import { loadAssets } from './assets.js';
import { Poller } from './poller.js';
import { answer, type Site } from './routes.js';
import { Stories } from './stories.js';

export interface DashboardOptions {
  /** Its connection stays yours to close. */
  client: Client;
  host?: string;
  port: number;
  /** The flag that chooses the port, for the error if it is taken. Without one, any free port will do instead. */
  portFlag?: string;
  /** Names that the Host header may have, besides `localhost`, `host` and any IP address. */
  allowedHosts?: string[];
  temporalUiUrl?: string;
}

export interface Dashboard {
  url: string;
  close(): Promise<void>;
}

/** Serves the page. Temporal need not be up, and is not called until the page is opened. */
export async function startDashboard(options: DashboardOptions): Promise<Dashboard> {
  const { client, host = LOOPBACK, allowedHosts = [], temporalUiUrl } = options;
  const { namespace } = client.options;
  const workflowsUrl =
    temporalUiUrl && `${temporalUiUrl.replace(/\/+$/, '')}/namespaces/${encodeURIComponent(namespace)}/workflows/`;
  const [muster, temporal] = [new Muster(client), new Temporal(client)];
  const site: Site = {
    allowedNames: [host, ...allowedHosts].map((name) => name.toLowerCase()),
    assets: await loadAssets(),
    poller: new Poller(muster, temporal, { namespace, workflowsUrl }),
    stories: new Stories(muster),
  };
  const server = createServer((request, response) => {
    answer(site, request, response).catch(() => response.destroy());
  });
  await listen(server, host, options);
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      temporal.close();
      await muster.close();
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

async function listen(server: Server, host: string, { port, portFlag }: DashboardOptions): Promise<void> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    const isTaken = (cause as NodeJS.ErrnoException).code === 'EADDRINUSE';
    if (isTaken && !portFlag) return void (await once(server.listen(0, host), 'listening'));
    const flag = portFlag ? ` with ${portFlag}` : '';
    const message = isTaken
      ? `Port ${port} is in use. Stop what listens there, or choose another${flag}.`
      : `The dashboard cannot listen on ${host}:${port} (${messageOf(cause)}). Choose another address${flag}.`;
    throw new StartupError(message, { cause });
  }
}
