// When a host's Neutron ports are made and given up.
import type { Activities } from '../../activities/index.js';
import type { Address, Leftover } from '../../model/status.js';
import { tryBriefly } from '../runtime/activities.js';
import { hostRequestOf } from './observe.js';
import type { HostContext } from './state.js';

/** Comes before each deploy, as an undeploy takes the ports off the node. Gives their addresses. */
export async function connect(host: HostContext): Promise<Address[] | undefined> {
  const { data, spec } = host;
  if (!spec.networks?.length && !data.hasPorts) return undefined;
  data.hasPorts = true;
  const addresses = await host.call('Attach the ports', (activities) => activities.connectHost(hostRequestOf(host)));
  if (addresses && !spec.networks?.length) data.hasPorts = undefined;
  return addresses?.length ? addresses : undefined;
}

/** A machine that may still be running keeps its ports, which only lose their stamp. */
export async function releasePorts(host: HostContext, keep: boolean): Promise<void> {
  const { data, intent, progress } = host;
  const summary = keep ? 'Take the stamp off the ports' : 'Delete the ports';
  const release = (activities: Activities): Promise<Leftover[]> =>
    activities.releaseHostPorts(hostRequestOf(host), keep);
  // `delete --keep` is the way out of a delete that waits for Neutron.
  const kept = intent.ending === 'keep' ? await tryBriefly(summary, release) : await host.call(summary, release);
  if (!kept) progress.addEvent('Neutron did not answer, so the ports may still bear the stamp. See muster orphans.');
  for (const port of kept ?? []) progress.addLeftover(port);
  data.hasPorts = undefined;
}
