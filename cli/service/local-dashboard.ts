import { Client } from '@temporalio/client';
import { openConnection } from '../../common/temporal-connection.js';
import { startDashboard } from '../../dashboard/index.js';
import type { DevServer } from '../../dev-server/index.js';
import { DASHBOARD_PORT } from './flags.js';
import type { Lifetime } from './lifetime.js';

/** Serves the dashboard of our own Temporal, and gives its address. Without `port`, a taken default is no obstacle. */
export async function serveDashboard(
  temporal: DevServer,
  port: number | undefined,
  defer: Lifetime['defer'],
): Promise<string> {
  const connection = openConnection({ address: temporal.address });
  defer(() => connection.close());
  const { url, close } = await startDashboard({
    client: new Client({ connection }),
    port: port ?? DASHBOARD_PORT,
    portFlag: port === undefined ? undefined : '--dashboard-port',
    temporalUiUrl: temporal.uiUrl,
  });
  defer(close);
  return url;
}
