// When a host's Neutron ports are made and given up.
import type { Address } from '../../model/status.js';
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
  const { data, progress } = host;
  if (!data.hasPorts) return;
  const kept = await host.call(keep ? 'Take the stamp off the ports' : 'Delete the ports', (activities) =>
    activities.releaseHostPorts(hostRequestOf(host), keep),
  );
  for (const port of kept) progress.addLeftover(port);
  data.hasPorts = undefined;
}
