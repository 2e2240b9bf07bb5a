import type { Api, AnonymousCall } from '../http/api.js';
import { MiddlewareError, refuse } from '../http/errors.js';
import { ok } from '../http/reply.js';
import { requireSystemScope, standaloneCaller, type IronicAuth } from './access.js';
import { biosRoutes } from './bios.js';
import { DRIVERS, interfacesOf } from './drivers.js';
import { nodeRoutes } from './nodes.js';
import { portRoutes } from './ports.js';
import { raidRoutes } from './raid.js';
import { CONDUCTOR } from './records.js';
import { stateRoutes } from './states.js';
import { traitRoutes } from './traits.js';
import { validationRoutes } from './validation.js';
import { vifRoutes } from './vifs.js';

const RANGE_HEADERS = {
  'X-OpenStack-Ironic-API-Minimum-Version': '1.1',
  'X-OpenStack-Ironic-API-Maximum-Version': '1.82',
};
const SYSTEM_READER = '(role:reader and system_scope:all) or (role:service and system_scope:all) or rule:service_role';

const driver = (name: string) => ({ name, hosts: [CONDUCTOR], type: 'dynamic' });

function version({ root }: AnonymousCall): object {
  const links = [{ rel: 'self', href: `${root}/v1/` }];
  return { id: 'v1', status: 'CURRENT', min_version: '1.1', version: '1.82', links };
}

/** Ironic's errors are JSON inside a string. */
function wrapped(error: object): object {
  return { error_message: JSON.stringify(error) };
}

function versionRefusal(asked: string): Error {
  const description = `Version ${asked} was requested but the minor version is not supported by this service. The supported version range is: [1.1, 1.82].`;
  const body = wrapped({ code: 406, title: 'Not Acceptable', description });
  return new MiddlewareError({ status: 406, body, headers: RANGE_HEADERS });
}

/** With `auth`, Ironic runs standalone and does not accept Keystone's tokens. */
export function ironicApi(auth?: IronicAuth): Api {
  return {
    name: 'ironic',
    prefix: '/baremetal',
    requestIdHeader: 'OpenStack-Request-ID',
    authenticate: auth && ((call) => standaloneCaller(auth, call)),
    errorBody: ({ status, message }) =>
      wrapped({ faultcode: status < 500 ? 'Client' : 'Server', faultstring: message, debuginfo: null }),
    microversions: {
      serviceType: 'baremetal',
      legacyHeader: 'X-OpenStack-Ironic-API-Version',
      major: 1,
      min: 1,
      max: 82,
      refusal: versionRefusal,
    },
    anonymousRoutes: {
      'GET /': (call) =>
        ok({ name: 'OpenStack Ironic API', default_version: version(call), versions: [version(call)] }),
      'GET /v1': (call) => ({ ...ok({ id: 'v1', version: version(call) }), headers: RANGE_HEADERS }),
    },
    routes: {
      'GET /v1/drivers': (call) => {
        requireSystemScope(call, 'driver:get', SYSTEM_READER);
        return ok({ drivers: DRIVERS.map(driver) });
      },
      'GET /v1/drivers/:name': (call, name) => {
        requireSystemScope(call, 'driver:get', SYSTEM_READER);
        return DRIVERS.includes(name)
          ? ok({ ...driver(name), ...interfacesOf(name) })
          : refuse(404, `Could not find the following driver(s) or hardware type(s): ${name}.`);
      },
      ...nodeRoutes,
      ...stateRoutes,
      ...portRoutes,
      ...validationRoutes,
      ...traitRoutes,
      ...vifRoutes,
      ...biosRoutes,
      ...raidRoutes,
    },
  };
}
