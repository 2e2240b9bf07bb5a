import { z } from 'zod';
import type { AnonymousCall, Api, Call } from '../http/api.js';
import { frameworkError, NO_ROUTE, parse } from '../http/errors.js';
import { ok, type Reply } from '../http/reply.js';
import { isAdmin } from '../keystone/records.js';
import { balancerRoutes } from './balancers.js';
import { balancerQuotas, memberRoutes } from './members.js';
import { poolRoutes } from './pools.js';
import { denyByPolicy } from './resources.js';

const NEWEST_MINOR = 26;

/** Octavia has no microversions. It lists each minor version, all at one URL. */
function versions({ root }: AnonymousCall): Reply {
  const links = [{ href: `${root}/v2`, rel: 'self' }];
  const minors = Array.from({ length: NEWEST_MINOR + 1 }, (_, minor) => minor);
  return ok({
    versions: minors.map((minor) => ({
      id: `v2.${minor}`,
      status: minor === NEWEST_MINOR ? 'CURRENT' : 'SUPPORTED',
      links,
    })),
  });
}

function updateQuota({ state, caller, body }: Call, projectId: string): Reply {
  if (!isAdmin(caller)) denyByPolicy();
  const { quota } = parse(z.object({ quota: z.unknown() }), body);
  return { status: 202, body: { quota: balancerQuotas.update(state, projectId, quota) } };
}

export const octaviaApi: Api = {
  name: 'octavia-api',
  prefix: '/load-balancer',
  errorBody: (error, headers) =>
    error === NO_ROUTE
      ? frameworkError(error, headers)
      : { faultcode: error.status < 500 ? 'Client' : 'Server', faultstring: error.message, debuginfo: null },
  anonymousRoutes: { 'GET /': versions },
  routes: {
    'GET /v2': () => ({ status: 200, body: '"v2"', headers: { 'Content-Type': 'application/json' } }),
    'PUT /v2/lbaas/quotas/:project': updateQuota,
    ...balancerRoutes,
    ...poolRoutes,
    ...memberRoutes,
  },
};
