// Tells a test when servers boot and go, so that it can run a real program, or a stand-in, for each.
import type { Cloud } from '../cloud.js';
import type { Server } from './records.js';

/** The simulator has no timers of its own, so a watch has to move the clock on. */
const LOOK_EVERY_MS = 25;

export interface SimulatedServer {
  id: string;
  name: string;
  /** Its fixed addresses. Only those on `loopback-net` may be connected to. */
  addresses: string[];
  userData: string;
}

export interface ServerHooks {
  /** Called once for each server, when it is first ACTIVE. */
  onBoot?(server: SimulatedServer): void;
  /** Called when a server that has booted is gone. */
  onDelete?(server: SimulatedServer): void;
}

/** Watches until the signal aborts. */
export function watchServers(cloud: Cloud, hooks: ServerHooks, signal: AbortSignal): void {
  const booted = new Map<string, SimulatedServer>();
  const timer = setInterval(() => {
    cloud.catchUp();
    const { servers } = cloud.state;
    for (const [id, server] of booted) if (!servers.has(id) && booted.delete(id)) hooks.onDelete?.(server);
    for (const server of servers.values()) {
      if (server.vmState !== 'active' || booted.has(server.id)) continue;
      const view = viewOf(cloud, server);
      booted.set(server.id, view);
      hooks.onBoot?.(view);
    }
  }, LOOK_EVERY_MS);
  signal.addEventListener('abort', () => clearInterval(timer));
}

function viewOf({ state }: Cloud, { id, name, nics, userDataDigest = '' }: Server): SimulatedServer {
  const fixedIps = nics.flatMap(({ portId = '' }) => state.ports.get(portId)?.fixed_ips ?? []);
  const userData = Buffer.from(state.userData.get(userDataDigest) ?? '', 'base64').toString();
  return { id, name, addresses: fixedIps.map(({ ip_address }) => ip_address), userData };
}
