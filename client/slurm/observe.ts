// Gathers the facts about each node. A read that fails throws, and is never taken for an empty answer.
import { leaseRef, refOf } from '../../model/ref.js';
import type { Grant, LeaseRecord } from '../../protocol/lease.js';
import { MusterError } from '../errors.js';
import { recordOf } from '../leases/memo.js';
import { findOpenLeaseRuns, reviveIfTerminated } from '../leases/requests.js';
import type { Target } from '../refs.js';
import { runReport } from '../reports.js';
import { findRun } from '../status.js';
import type { Temporal } from '../temporal.js';
import { decideNode, type NodeFacts, type PoolFacts } from './decide.js';
import { sortLeases, termsFor } from './node-leases.js';
import { parseNodes, SHOW_NODES, type SlurmNode } from './nodes.js';
import { readPoolFacts } from './pool.js';
import { scontrol } from './scontrol.js';

/** Each report logs in to the cloud, and Keystone may lock out a user whose logins keep failing. */
const ASK_CLOUD_AGAIN_MS = 60_000;

export class Observer {
  /** By the lease's name. */
  #records = new Map<string, LeaseRecord>();
  /** By `cloudKeyOf`. */
  readonly #simulated = new Map<string, boolean>();
  readonly #askedAtMs = new Map<string, number>();
  #isStale = false;

  constructor(
    private readonly temporal: Temporal,
    private readonly target: Target,
    private readonly cluster: string,
    private pool: PoolFacts,
    private readonly signal?: AbortSignal,
  ) {}

  /**
   * The facts about the nodes that may need something done. Temporal's index can lag, so it only picks those nodes, and
   * their leases are then read one by one. The nodes are read last: a lease is released only if its node was powered
   * down after the lease was seen, whatever a second sync has done meanwhile.
   */
  async unsettledNodes(warn: (warning: string) => void): Promise<NodeFacts[]> {
    const runs = await findOpenLeaseRuns(this.temporal);
    this.#records = new Map(runs.flatMap((run) => recordOf(run) ?? []).map((record) => [record.terms.name, record]));
    await this.#refreshPool(warn);
    const nodes = await this.#readNodes();
    await this.#learnClouds(this.#checkOwnLeases(nodes, warn), warn);
    const unsettled = this.#factsOf(nodes).filter((facts) => Object.keys(decideNode(facts)).length > 0);
    if (unsettled.length === 0) return [];

    const starts = new Map(
      await this.temporal.limit.map(unsettled, async ({ node }) => [node.name, await this.#reread(node)] as const),
    );
    return this.#factsOf((await this.#readNodes()).filter(({ name }) => starts.has(name))).map((facts) => ({
      ...facts,
      memberStartedAtMs: starts.get(facts.node.name),
    }));
  }

  #factsOf(nodes: SlurmNode[]): NodeFacts[] {
    const { own, foreign } = sortLeases(this.#records.values(), this.cluster, nodes);
    return nodes.map((node) => {
      const lease = own.get(node.name);
      const simulated = lease?.grant && this.#simulated.get(cloudKeyOf(lease.grant));
      const foreignLease = foreign.get(node.name);
      return { node, pool: this.pool, lease, foreignLease, simulated, isStale: this.#isStale, nowMs: Date.now() };
    });
  }

  async #readNodes(): Promise<SlurmNode[]> {
    const nodes = parseNodes(await scontrol(SHOW_NODES, this.signal), this.target.name);
    return nodes.filter(({ states }) => states.has('CLOUD'));
  }

  /** Reads the node's lease afresh. Gives the start of its member, which is before the lease's if the pool had it in stock. */
  async #reread({ name: node, bootedAtMs }: SlurmNode): Promise<number> {
    const { name } = termsFor(this.cluster, node);
    const run = await findRun(this.temporal, leaseRef(name));
    const isOpen = run && (!run.closeTime || (await reviveIfTerminated(this.temporal, run)));
    const record = isOpen ? recordOf(run) : undefined;
    if (record) this.#records.set(name, record);
    else this.#records.delete(name);
    const mayBeOld = record?.grant && bootedAtMs !== undefined;
    const member = mayBeOld ? await findRun(this.temporal, refOf({ kind: 'Server', name: node })) : undefined;
    return member?.startTime.getTime() ?? Infinity;
  }

  /** Leases can be read without a worker and the pool cannot, so the pass goes on with what was last known of the pool. */
  async #refreshPool(warn: (warning: string) => void): Promise<void> {
    const pool = await readPoolFacts(this.temporal, this.target).catch(warnOf(warn));
    this.#isStale = !pool;
    this.pool = pool ?? this.pool;
  }

  /** A node that Slurm no longer lists may still be running a job, so its lease is left to a person. */
  #checkOwnLeases(nodes: SlurmNode[], warn: (warning: string) => void): LeaseRecord[] {
    const names = new Set(nodes.map(({ name }) => name));
    const own = [...sortLeases(this.#records.values(), this.cluster, []).own].filter(
      ([, { terms, ended }]) => terms.pools[0] === this.target.name && !ended,
    );
    for (const [node, { terms }] of own.filter(([node]) => !names.has(node))) {
      warn(`Slurm has no cloud node ${node}. To delete its machine, run muster release ${leaseRef(terms.name)}.`);
    }
    return own.map(([, record]) => record);
  }

  async #learnClouds(leases: LeaseRecord[], warn: (warning: string) => void): Promise<void> {
    const clouds = new Map(leases.flatMap(({ grant }) => (grant ? [[cloudKeyOf(grant), grant.cloud] as const] : [])));
    for (const [key, cloud] of clouds) {
      if (this.#simulated.has(key)) continue;
      const isDue = !this.#isStale && Date.now() >= (this.#askedAtMs.get(key) ?? 0) + ASK_CLOUD_AGAIN_MS;
      if (isDue) this.#askedAtMs.set(key, Date.now());
      const report = isDue ? await runReport(this.temporal, 'reportDoctor', { cloud }).catch(warnOf(warn)) : undefined;
      if (report?.simulated !== undefined) this.#simulated.set(key, report.simulated);
      else
        warn(`Slurm gets no addresses until a worker can tell if cloud ${cloud} is real. Run muster doctor ${cloud}.`);
    }
  }
}

/** A cloud's name alone may come to stand for another cloud. */
function cloudKeyOf({ cloud, scope }: Grant): string {
  return `${cloud} ${scope}`;
}

/** For `catch`: an expected failure becomes a warning. */
export function warnOf(warn: (warning: string) => void): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof MusterError) || error.code === 'Aborted') throw error;
    warn(`${error.message} ${error.nextStep}`.trim());
  };
}
