// `muster reboot` of a host.
import { setHandler } from '@temporalio/workflow';
import { rebootUpdate, type RebootRequest } from '../../protocol/messages.js';
import { briefActivities } from '../runtime/activities.js';
import { askerOf } from '../runtime/asker.js';
import { refusal } from '../runtime/check-spec.js';
import { rebootRefusal } from '../runtime/reboot-refusal.js';
import { hostRequestOf } from './observe.js';
import type { HostContext } from './state.js';

export function listenForReboot(host: HostContext): void {
  setHandler(rebootUpdate, (request) => reboot(host, request), {
    description: 'Reboot the machine: {hard?}',
    validator: (_request) => void requireRunning(host),
  });
}

/** One try, as a second request would reboot twice. */
async function reboot(host: HostContext, request?: RebootRequest): Promise<string> {
  const uuid = requireRunning(host);
  const hard = request?.hard === true;
  try {
    await briefActivities('Reboot the machine').rebootHost(hostRequestOf(host), hard);
  } catch (error) {
    throw rebootRefusal(host.ref, error, "look at the machine's console");
  }
  host.progress.addRequest(`Asked for a ${hard ? 'hard' : 'soft'} reboot of node ${uuid}.`, { by: askerOf(request) });
  return uuid;
}

function requireRunning({ data: { node, idle }, intent, ref, spec }: HostContext): string {
  if (intent.ending) throw refusal(`${ref} is being deleted.`);
  if (!node?.stamped || node.state !== 'active') throw refusal(`${ref} is not deployed. See muster get ${ref}.`);
  if (spec.online === false) throw refusal(`${ref} has online: false. To start it, apply it with online: true.`);
  if (!idle && intent.consent.replace) throw refusal(`${ref} is about to be deployed again.`);
  return node.uuid;
}
