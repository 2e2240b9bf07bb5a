// Asks registries how their machines are, for the audit and for a server's own workflow.
import { log } from '@temporalio/activity';
import { describeCause } from '../../model/reasons.js';
import { canonicalJson } from '../../protocol/fingerprint.js';
import type { ActivityContext } from '../context.js';
import { classify } from '../support/failures.js';
import { outgoing } from '../support/outgoing.js';
import type { MachineHealth, RegistryCall } from './driver.js';
import { registryDriverFor } from './drivers.js';

/** One answer for each call, in order. It never fails: a registry that is down says nothing against a server. */
export async function readHealth(context: ActivityContext, calls: RegistryCall[]): Promise<MachineHealth[]> {
  const batches = new Map<string, RegistryCall[]>();
  for (const call of calls) {
    const key = canonicalJson([call.registry, call.options]);
    if (!batches.get(key)?.push(call)) batches.set(key, [call]);
  }
  const answers = new Map<RegistryCall, MachineHealth | undefined>();
  await Promise.all(
    [...batches.values()].map(async (batch) => {
      const found = await askOne(context, batch);
      for (const [index, call] of batch.entries()) answers.set(call, found[index]);
    }),
  );
  return calls.map((call) => answers.get(call) ?? { state: 'unknown' });
}

async function askOne(context: ActivityContext, batch: RegistryCall[]): Promise<MachineHealth[]> {
  const registry = batch[0]?.registry ?? '';
  try {
    // A registry that no longer reports health holds nothing against a server.
    return (await registryDriverFor(context, registry).health?.(batch)) ?? batch.map(() => ({ state: 'healthy' }));
  } catch (error) {
    const problem = describeCause(await outgoing(classify(error), context.secrets));
    log.warn('A registry could not say how its machines are.', { registry, machines: batch.length, problem });
    return [];
  }
}
