// Reads the pool that Slurm's nodes come from.
import { resolvePolicy } from '../../model/policy.js';
import { capacityOf } from '../../model/scaling.js';
import type { PoolSpec, ScalingPoolSpec } from '../../model/spec.js';
import type { Status } from '../../model/status.js';
import { specQuery } from '../../protocol/messages.js';
import { MusterError } from '../errors.js';
import type { Target } from '../refs.js';
import { readStatus } from '../status.js';
import type { Temporal } from '../temporal.js';
import type { PoolFacts } from './decide.js';

/** Throws unless the pool exists, and can serve Slurm. */
export async function openPool(temporal: Temporal, target: Target): Promise<ScalingPoolSpec> {
  const { ref, kind, name } = target;
  if (kind !== 'Pool') throw new MusterError('InvalidArgument', `${ref} is not a pool.`, `Write pool/${name}.`);
  const status = (await readStatus(temporal, target)) as Status;
  if (isGone(status)) {
    throw new MusterError('Deleted', `${ref} is deleted, or is being deleted.`, 'Apply its spec again.', { status });
  }
  const spec = await readSpec(temporal, target);
  if (!('scaling' in spec) || spec.scaling.min || spec.scaling.spare) {
    const message = `${ref} builds machines ahead of demand, but Slurm takes only a machine that boots after it has asked.`;
    const nextStep = "Give the pool scaling with no min and no spare. To keep nodes up, use Slurm's SuspendExcNodes.";
    throw new MusterError('Refused', message, nextStep);
  }
  if (spec.scaling.max === 0) throw new MusterError('Refused', `${ref} has a max of 0.`, 'Raise scaling.max.');
  if (spec.server.networks.length === 0) {
    throw new MusterError('Refused', `Slurm could not reach the machines of ${ref}.`, 'Give the pool a network.');
  }
  return spec;
}

export async function readPoolFacts(temporal: Temporal, target: Target): Promise<PoolFacts> {
  const status = (await readStatus(temporal, target)) as Status;
  if (isGone(status)) return { ref: target.ref, max: 0, isGone: true, awaited: [] };
  return { ...factsOf(target.ref, await readSpec(temporal, target)), awaited: awaitedByRollout(status) };
}

export function factsOf(ref: string, spec: PoolSpec): PoolFacts {
  return { ref, max: capacityOf(spec), isGone: false, maxAgeMs: resolvePolicy(spec.policy).maxAgeMs, awaited: [] };
}

/** The pool names the first few leases only, which keeps a rollout from draining the whole partition at once. */
function awaitedByRollout({ problem, paused }: Status): string[] {
  if (paused || problem?.reason !== 'MemberLeased' || !problem.message.startsWith('The rollout')) return [];
  return problem.message.match(/(?<=lease\/)[a-z0-9-]+/g) ?? [];
}

function isGone({ phase, deleting }: Status): boolean {
  return phase === 'Deleted' || deleting === true;
}

async function readSpec(temporal: Temporal, { ref, taskQueue }: Target): Promise<PoolSpec> {
  return (await temporal.askWorker(taskQueue, (client) => client.workflow.getHandle(ref).query(specQuery))) as PoolSpec;
}
