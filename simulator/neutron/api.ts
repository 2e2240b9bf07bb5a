import { STATUS_CODES } from 'node:http';
import type { Api } from '../http/api.js';
import { ok } from '../http/reply.js';
import { collectionRoutes } from './collection.js';
import { floatingIps } from './floating-ips.js';
import { networks, subnets } from './networks.js';
import { ports } from './ports.js';
import { quotaRoutes } from './quota.js';
import { routerInterfaceRoutes, routers } from './routers.js';
import { securityGroups } from './security-groups.js';

export const neutronApi: Api = {
  name: 'neutron',
  prefix: '/networking',
  errorBody: ({ status, message, type }) => ({
    NeutronError: { type: type ?? `HTTP${STATUS_CODES[status]?.replaceAll(' ', '')}`, message, detail: '' },
  }),
  anonymousRoutes: {
    'GET /': ({ root }) =>
      ok({ versions: [{ id: 'v2.0', status: 'CURRENT', links: [{ rel: 'self', href: `${root}/v2.0/` }] }] }),
  },
  routes: {
    ...collectionRoutes(networks),
    ...collectionRoutes(subnets),
    ...collectionRoutes(ports),
    ...collectionRoutes(securityGroups),
    ...collectionRoutes(floatingIps),
    ...collectionRoutes(routers),
    ...routerInterfaceRoutes,
    ...quotaRoutes,
  },
};
