import { createClient } from '../../client/connect.js';
import { startDashboard } from '../../dashboard/index.js';
import { DASHBOARD_PORT, type DashboardFlags } from '../service/flags.js';
import { runService } from '../service/lifetime.js';

export function dashboard({ listen, allowHost, temporalUi }: DashboardFlags): Promise<never> {
  return runService(async ({ interrupted, defer }) => {
    // Not Muster.connect: the page should start, and say so, while Temporal is down.
    const client = createClient({});
    defer(() => client.connection.close());
    const { url, close } = await startDashboard({
      client,
      ...(listen ?? { port: DASHBOARD_PORT }),
      portFlag: '--listen',
      allowedHosts: allowHost,
      temporalUiUrl: temporalUi,
    });
    defer(close);
    console.log(`The dashboard of namespace ${client.options.namespace} is at ${url}`);
    if (listen && !/^(localhost|::1|127(\.\d+){3})$/.test(listen.host))
      console.error('It has no login: anyone who can reach that address can read it.');
    await interrupted;
  });
}
