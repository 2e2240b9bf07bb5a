// Keeps a lease for each Slurm node that is up or coming up, and tells Slurm about the machines.
import { setTimeout as sleep } from 'node:timers/promises';
import { leaseRef } from '../../model/ref.js';
import { MusterError } from '../errors.js';
import { openLease, releaseLease } from '../leases/requests.js';
import { targetOf, type Target } from '../refs.js';
import type { Temporal } from '../temporal.js';
import { checkStart } from './check.js';
import { decideNode, type NodeDecision, type NodeFacts } from './decide.js';
import { termsFor } from './node-leases.js';
import { Observer, warnOf } from './observe.js';
import { scontrol } from './scontrol.js';
import { batchUpdates, type UpdateCall } from './updates.js';

export interface SlurmSyncOptions {
  /** Makes one pass, and returns without waiting for machines. */
  once?: boolean;
  /** The pause between passes. 5 s by default. */
  intervalMs?: number;
  /** Stops the sync. Every node keeps its machine. */
  signal?: AbortSignal;
  onPass?: (pass: SlurmPass) => void;
}

export interface SlurmChange {
  node: string;
  action: 'lease' | 'release' | 'address' | 'state' | 'comment';
  detail: string;
}

export interface SlurmPass {
  ref: string;
  changes: SlurmChange[];
  /** What a person should look at. */
  warnings: string[];
  /** What could not be read or changed. The next pass tries again. */
  errors: string[];
}

const INTERVAL_MS = { usual: 5000, shortest: 100, longest: 3_600_000 };

/** Gives the last pass. After the checks at the start, an outage of Slurm or Temporal only fails passes. */
export async function slurmSync(temporal: Temporal, target: Target, options: SlurmSyncOptions): Promise<SlurmPass> {
  const { once, intervalMs = INTERVAL_MS.usual, signal, onPass } = options;
  if (!(intervalMs >= INTERVAL_MS.shortest && intervalMs <= INTERVAL_MS.longest)) {
    throw new MusterError('InvalidArgument', 'The interval is a duration from 100ms to 1h.', '');
  }
  let pass: SlurmPass = { ref: target.ref, changes: [], warnings: [], errors: [] };
  try {
    const { pool, cluster, warnings } = await checkStart(temporal, target, signal);
    const observer = new Observer(temporal, target, cluster, pool, signal);
    for (;;) {
      pass = { ref: target.ref, changes: [], warnings: warnings.splice(0), errors: [] };
      await runPass({ temporal, cluster, observer, signal }, pass);
      signal?.throwIfAborted();
      onPass?.(pass);
      if (once) return pass;
      await sleep(intervalMs, undefined, { signal });
    }
  } catch (error) {
    if (signal?.aborted) return pass;
    throw error;
  }
}

interface Sync {
  temporal: Temporal;
  cluster: string;
  observer: Observer;
  signal?: AbortSignal;
}

async function runPass(sync: Sync, { changes, warnings, errors }: SlurmPass): Promise<void> {
  const noteError = warnOf((error) => errors.includes(error) || errors.push(error));
  const unsettled = (await sync.observer.unsettledNodes((warning) => warnings.push(warning)).catch(noteError)) ?? [];
  const decisions = new Map(unsettled.map((facts) => [facts.node.name, decideNode(facts)]));

  // Slurm comes first, while what was read of its nodes is fresh.
  for (const call of batchUpdates(decisions)) {
    await scontrol(call.args, sync.signal).then(() => changes.push(...changesOf(call, decisions)), noteError);
  }
  let isReachable = true;
  await sync.temporal.limit.map(unsettled, async (facts) => {
    // Thousands of calls would otherwise each wait for their own deadline.
    if (!isReachable || sync.signal?.aborted) return;
    try {
      changes.push(...(await changeLease(sync, facts, decisions.get(facts.node.name))));
    } catch (error) {
      noteError(error);
      isReachable &&= (error as MusterError).code !== 'TemporalUnavailable';
    }
  });
}

async function changeLease(
  { temporal, cluster }: Sync,
  { node: { name: node }, lease }: NodeFacts,
  { open, release }: NodeDecision = {},
): Promise<SlurmChange[]> {
  const terms = termsFor(cluster, node);
  const ref = leaseRef(terms.name);
  if (open) {
    await openLease(temporal, terms);
    return [{ node, action: 'lease', detail: ref }];
  }
  // Without its uid, which a worker gives it, a lease cannot be told from a later one of the same name.
  if (!release || !lease?.uid) return [];
  // Slurm would not take the machine again, so it is deleted even if the pool has `policy.reuse`.
  await releaseLease(temporal, targetOf(ref), { uid: lease.uid, discard: true });
  return [{ node, action: 'release', detail: `${ref}, as ${release}` }];
}

function changesOf({ action, nodes }: UpdateCall, decisions: Map<string, NodeDecision>): SlurmChange[] {
  return nodes.map((node) => {
    const { [action]: value = '', reason } = decisions.get(node) ?? {};
    return { node, action, detail: action === 'state' && reason ? `${value}: ${reason}` : value };
  });
}
