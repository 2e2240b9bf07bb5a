// The audit's question to the registries. A server's memo names those that are to be asked about it.
import type { Server } from '../../openstack/index.js';
import type { Pin } from '../../protocol/pin.js';
import { stampFromMetadata } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import type { MachineHealth, RegistryCall } from '../registries/driver.js';
import { readHealth } from '../registries/health.js';
import type { Run } from '../temporal/runs.js';
import { fromRandomStart } from './findings.js';

/** For servers that Nova has no complaint about: the references of those whose workflow believes otherwise than their registries. */
export async function compareRegistryHealth(
  context: ActivityContext,
  pin: Pin,
  running: { run: Run; server: Server }[],
): Promise<string[]> {
  // A slow registry is not asked about all its machines, so each round begins with others.
  const calls = fromRandomStart(running).flatMap(({ run, server }): RegistryCall[] => {
    const stamp = stampFromMetadata(server.metadata);
    const { id, addresses } = server;
    return stamp
      ? (run.memo.owns?.watched ?? []).map((each) => ({ ...each, pin, stamp, server: { id, addresses } }))
      : [];
  });
  const states = new Map<string, MachineHealth['state'][]>();
  for (const [index, { state }] of (await readHealth(context, calls)).entries()) {
    const id = calls[index]?.server.id ?? '';
    states.set(id, [...(states.get(id) ?? []), state]);
  }
  return running
    .filter(({ run, server }) => {
      const said = states.get(server.id) ?? [];
      const believed = run.memo.owns?.health;
      if (said.includes('unregistered')) return true;
      if (said.includes('unhealthy')) return believed !== 'NodeUnhealthy';
      return believed !== undefined && !(believed === 'NodeUnhealthy' && said.includes('unknown'));
    })
    .map(({ run }) => run.ref);
}
