import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { byId, linkedList, paginate } from '../http/lists.js';
import { ACCEPTED, ok, type Reply } from '../http/reply.js';
import { insert, where } from '../state.js';
import { requireAdmin } from './access.js';
import type { Flavor } from './records.js';

const newFlavor = z.object({
  id: z.string().default(randomUUID),
  name: z.string().min(1),
  vcpus: z.int().min(1),
  ram: z.int().min(1),
  disk: z.int().min(0),
});

function find({ state }: Call, id: string): Flavor {
  return state.flavors.get(id) ?? refuse(404, `Flavor ${id} could not be found.`);
}

function view({ version }: Call, { extra_specs, ...flavor }: Flavor): object {
  return {
    ...flavor,
    swap: version >= 75 ? 0 : '',
    'OS-FLV-EXT-DATA:ephemeral': 0,
    'OS-FLV-DISABLED:disabled': false,
    'os-flavor-access:is_public': true,
    ...(version >= 61 && { extra_specs }),
  };
}

function list(call: Call, viewOf: (flavor: Flavor) => object): Reply {
  const least = (key: string): number => Number(call.query.get(key));
  const flavors = where(call.state.flavors, ({ ram, disk }) => ram >= least('minRam') && disk >= least('minDisk'));
  flavors.sort((a, b) => a.id.localeCompare(b.id));
  return ok(linkedList(call, 'flavors', paginate(call.query, flavors, byId), viewOf));
}

export const flavorRoutes: Routes = {
  'GET /v2.1/flavors': (call) => list(call, ({ id, name }) => ({ id, name })),
  'GET /v2.1/flavors/detail': (call) => list(call, (flavor) => view(call, flavor)),
  'GET /v2.1/flavors/:id': (call, id) => ok({ flavor: view(call, find(call, id)) }),
  'POST /v2.1/flavors': (call) => {
    requireAdmin(call, 'os-flavor-manage:create');
    const { flavor } = parse(z.object({ flavor: newFlavor }), call.body);
    if (where(call.state.flavors, ({ id, name }) => id === flavor.id || name === flavor.name).length > 0) {
      refuse(409, `Flavor with name ${flavor.name} already exists.`);
    }
    return ok({ flavor: view(call, insert(call.state.flavors, { ...flavor, extra_specs: {} })) });
  },
  'GET /v2.1/flavors/:id/os-extra_specs': (call, id) => ok({ extra_specs: find(call, id).extra_specs }),
  'POST /v2.1/flavors/:id/os-extra_specs': (call, id) => {
    requireAdmin(call, 'os-flavor-extra-specs:create');
    const body = parse(z.object({ extra_specs: z.record(z.string(), z.string()) }), call.body);
    Object.assign(find(call, id).extra_specs, body.extra_specs);
    return ok(body);
  },
  'DELETE /v2.1/flavors/:id': (call, id) => {
    requireAdmin(call, 'os-flavor-manage:delete');
    call.state.flavors.delete(find(call, id).id);
    return ACCEPTED;
  },
};
