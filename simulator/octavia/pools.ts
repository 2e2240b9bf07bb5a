// Pools, and of listeners and health monitors only what it takes to make a pool. They all go with their balancer.
import { z } from 'zod';
import type { Call, Routes } from '../http/api.js';
import { parse } from '../http/errors.js';
import { created, ok } from '../http/reply.js';
import { insert, type State } from '../state.js';
import { findBalancer } from './balancers.js';
import type { BalancerListener, BalancerPool } from './records.js';
import { find, label, listOfProject, membersOf, mutableBalancer, newResource, references } from './resources.js';
import { beginChange } from './worker.js';

const named = z.object({ name: label.optional() });
const newListener = z.object({ listener: named.extend({ loadbalancer_id: z.guid() }) });
const newPool = z.object({ pool: named.extend({ listener_id: z.guid() }) });
const newMonitor = z.object({ healthmonitor: named.extend({ pool_id: z.guid() }) });

const view = (state: State, pool: BalancerPool) => ({ ...pool, members: references(membersOf(state, pool.id)) });
const findPool = (call: Call, id: string): BalancerPool => find(call, call.state.balancerPools, 'Pool', id);

/** Locks the balancer, and gives the fields that each of its parts starts with. */
function newPart(call: Call, balancerId: string, name: string | undefined): BalancerListener {
  const balancer = mutableBalancer(call.state, findBalancer(call, balancerId).id);
  beginChange(call.cloud, balancer, 'PENDING_UPDATE');
  return { ...newResource(call, balancer.project_id, name), loadbalancers: [{ id: balancerId }] };
}

export const poolRoutes: Routes = {
  'POST /v2/lbaas/listeners': (call) => {
    const { name, loadbalancer_id } = parse(newListener, call.body).listener;
    return created({ listener: insert(call.state.balancerListeners, newPart(call, loadbalancer_id, name)) });
  },
  'POST /v2/lbaas/pools': (call) => {
    const { name, listener_id } = parse(newPool, call.body).pool;
    const [{ id }] = find(call, call.state.balancerListeners, 'Listener', listener_id).loadbalancers;
    return created({ pool: view(call.state, insert(call.state.balancerPools, newPart(call, id, name))) });
  },
  'POST /v2/lbaas/healthmonitors': (call) => {
    const { name, pool_id } = parse(newMonitor, call.body).healthmonitor;
    const pool = findPool(call, pool_id);
    const { loadbalancers, ...healthmonitor } = newPart(call, pool.loadbalancers[0].id, name);
    pool.healthmonitor_id = healthmonitor.id;
    return created({ healthmonitor });
  },
  'GET /v2/lbaas/pools': (call) =>
    listOfProject(call, 'pools', call.state.balancerPools, (pool) => view(call.state, pool)),
  'GET /v2/lbaas/pools/:id': (call, id) => ok({ pool: view(call.state, findPool(call, id)) }),
};
