// Holds one lease for each job. It remembers nothing, so no lost event or restart can leave a job without a machine.
import type { LeaseStatus, Muster } from 'openstack-muster';
import type { Gitea } from './gitea.js';
import { isRunnerOf } from './registry.js';

export async function matchLeasesToJobs(muster: Muster, gitea: Gitea, pool: string): Promise<void> {
  const prefix = `gitea-${pool}-`;
  // In this order, a job or a runner that moves on between two reads is seen twice, and never missed.
  const leases = (await muster.leases({ pool })).filter(({ name }) => name.startsWith(prefix));
  const queued = await gitea.jobs('queued');
  const running = (await gitea.jobs('in_progress')).filter(({ runner_name }) => runner_name?.startsWith(`${pool}-`));
  const runners = await gitea.runners();

  const isBusy = ({ machines: [machine] }: LeaseStatus): boolean =>
    running.some(({ runner_name }) => machine && isRunnerOf(machine.name, runner_name));
  const release = async ({ ref, uid }: LeaseStatus, why: string): Promise<void> => {
    await muster.release(ref, { uid, discard: true });
    console.log(`Released ${ref}: ${why}.`);
  };

  const useful: LeaseStatus[] = [];
  for (const lease of leases.filter(({ ended }) => !ended)) {
    const [machine] = lease.machines;
    const runner = machine && runners.find(({ name }) => isRunnerOf(machine.name, name));
    if (!machine || isBusy(lease) || runner?.status === 'online') useful.push(lease);
    else await release(lease, runner ? 'its runner is offline' : 'its job is done');
  }

  // A job goes to any idle runner, and not to the one that was made for it. So machines are counted, not assigned.
  const wanted = new Set([...queued, ...running].map(({ id }) => id)).size;
  const free = useful.filter((lease) => !isBusy(lease)).reverse();
  for (const lease of free.slice(0, Math.max(0, useful.length - wanted))) await release(lease, 'no job needs it');

  // Temporal's list can lag. A lease that it misses is asked for again by the same name, which changes nothing.
  const taken = new Set(leases.map(({ name }) => name));
  for (let number = 0, lacking = wanted - useful.length; lacking > 0; number++) {
    if (taken.has(`${prefix}${number}`)) continue;
    // It never expires, so that a job outlives an outage of this program.
    const { ref } = await muster.lease(`${prefix}${number}`, { pool, ttl: 0, detach: true, timeoutMs: 30_000 });
    console.log(`Asked for ${ref}.`);
    lacking--;
  }
}
