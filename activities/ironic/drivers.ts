// Which drivers an Ironic has, and whether a login may enroll nodes with them.
import type { Cloud } from '../../openstack/index.js';
import { Failure, isServiceError } from '../support/failures.js';

/** Under Ironic's newer policy, these roles may enroll nodes for their project, although they may not list drivers. */
const ENROLLING_ROLES = ['admin', 'service'];

/** Where scopes are enforced, only a login with system scope may read drivers. Ironic tells any other so with a 500. */
export function unlessDriversAreHidden<T>(read: Promise<T>): Promise<T | undefined> {
  return read.catch((error: unknown) => {
    if (isServiceError(error, 403) || (isServiceError(error, 500) && /requires a scope of/.test(error.detail ?? '')))
      return undefined;
    throw error;
  });
}

/** The names of the drivers, unless the login may not see them. Throws if the login could enroll no node. */
export async function requireMayEnroll(cloud: Cloud): Promise<string[] | undefined> {
  const drivers = await unlessDriversAreHidden(cloud.baremetal.listDrivers());
  // Ironic lists only the drivers of conductors that are alive.
  if (drivers?.length === 0) throw new Failure('CloudUnavailable', 'Ironic has no conductor running.');
  if (drivers || (await cloud.scope()).roles?.some((role) => ENROLLING_ROLES.includes(role))) {
    return drivers?.map(({ name }) => name);
  }
  const remedy = "Name a clouds.yaml entry whose user is an admin in Ironic, or give this one's user that role.";
  throw new Failure('Forbidden', `Cloud ${cloud.name} may not enroll nodes.`, { remedy });
}

export async function requireDriver(cloud: Cloud, driver: string): Promise<void> {
  const offered = await requireMayEnroll(cloud);
  if (!offered || offered.includes(driver)) return;
  const remedy = 'Apply a spec with one of those, or enable the hardware type on a conductor.';
  throw new Failure('InvalidRequest', `Ironic has no driver ${driver}. It offers: ${offered.join(', ')}.`, { remedy });
}
