// A host is pinned to one Ironic, which is its scope.
import type { Cloud } from '../../openstack/index.js';
import { fingerprint } from '../../protocol/fingerprint.js';
import type { Pin } from '../../protocol/pin.js';
import type { ActivityContext } from '../context.js';
import { Failure } from '../support/failures.js';

const SCOPE_PREFIX = 'ironic/';

export function isIronicScope(scope: string): boolean {
  return scope.startsWith(SCOPE_PREFIX);
}

async function scopeOf(cloud: Cloud): Promise<string> {
  return SCOPE_PREFIX + fingerprint((await cloud.endpoint('baremetal')).url);
}

export async function pinIronic(context: ActivityContext, name: string): Promise<Pin> {
  const cloud = await context.openByName(name);
  const { projectId, region } = await cloud.scope();
  return { cloud: name, installation: context.options.installation, projectId, region, scope: await scopeOf(cloud) };
}

/**
 * Refuses a cloud that now leads to another Ironic, where every node would seem to be missing. If the login has no
 * project, only the address tells one Ironic from another.
 */
export async function openIronic(context: ActivityContext, pin: Pin): Promise<Cloud> {
  const cloud = await context.open(pin);
  if (pin.projectId || (await scopeOf(cloud)) === pin.scope) return cloud;
  const remedy = "Put the address back. If Ironic has moved for good, terminate the host's workflow and apply again.";
  throw new Failure('ScopeChanged', `Cloud ${pin.cloud} now leads to another address for Ironic.`, { remedy });
}
