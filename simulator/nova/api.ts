import type { Api, AnonymousCall } from '../http/api.js';
import { HttpError, namedFault } from '../http/errors.js';
import { NO_CONTENT, ok } from '../http/reply.js';
import { findServer, findUnlocked, requireRunning } from './access.js';
import { actionRoutes } from './actions.js';
import { createServer } from './create.js';
import { flavorRoutes } from './flavors.js';
import { hostRoutes } from './hosts.js';
import { instanceActionRoutes } from './instance-actions.js';
import { keypairRoutes } from './keypairs.js';
import { beginDelete } from './lifecycle.js';
import { listServerDetails, listServers } from './list.js';
import { quotaRoutes } from './quota.js';
import { serverGroupRoutes } from './server-groups.js';
import { serverViewer } from './views.js';
import { attachmentRoutes } from './volume-attachments.js';

function version({ root }: AnonymousCall): object {
  const links = [{ rel: 'self', href: `${root}/v2.1/` }];
  return { id: 'v2.1', status: 'CURRENT', min_version: '2.1', version: '2.93', links };
}

export const novaApi: Api = {
  name: 'nova-api',
  prefix: '/compute',
  maxBodyBytes: 112 * 1024,
  requestIdHeader: 'X-Compute-Request-ID',
  errorBody: namedFault,
  microversions: {
    serviceType: 'compute',
    legacyHeader: 'X-OpenStack-Nova-API-Version',
    major: 2,
    min: 1,
    max: 93,
    refusal: (asked) =>
      new HttpError(406, `Version ${asked} is not supported by the API. Minimum is 2.1 and maximum is 2.93.`),
  },
  anonymousRoutes: {
    'GET /': (call) => ok({ versions: [version(call)] }),
    'GET /v2.1': (call) => ok({ version: version(call) }),
  },
  routes: {
    'POST /v2.1/servers': createServer,
    'GET /v2.1/servers': listServers,
    'GET /v2.1/servers/detail': listServerDetails,
    'GET /v2.1/servers/:id': (call, id) => {
      const server = findServer(call, id);
      requireRunning(call, 'neutron');
      return ok({ server: serverViewer(call, 'get')(server) });
    },
    'DELETE /v2.1/servers/:id': (call, id) => {
      beginDelete(call.cloud, findUnlocked(call, id));
      return NO_CONTENT;
    },
    ...actionRoutes,
    ...instanceActionRoutes,
    ...attachmentRoutes,
    ...hostRoutes,
    ...flavorRoutes,
    ...keypairRoutes,
    ...serverGroupRoutes,
    ...quotaRoutes,
  },
};
