// Pools that are leased from, their holders, and what must hold for those.
import assert from 'node:assert/strict';
import { MusterError, type LeaseStatus, type Muster, type ScalingPoolSpec } from '../../client/index.js';
import type { Server } from '../support/cloud.js';
import type { LoggedRequest } from '../support/fault-proxy.js';
import { scalingPoolSpec } from '../support/specs.js';
import { bears } from './cast.js';
import type { Random } from './random.js';
import { type Story, Violation } from './story.js';
import { PATIENCE_MS, SETTLE_MS } from './timing.js';

const MAX = 3;
/** Each holder's pools. Builds are slow in a storm, so most leases come from the pool that reuses its members. */
const HOLDERS = [['again'], ['again'], ['once'], ['once', 'again']];
/** The first outlasts most outages. The second is for a holder that dies. */
const TTL = { usual: '40s', doomed: '6s' };

export class Lettings {
  readonly pools: ScalingPoolSpec[] = [];
  /** By server id: the lease that has the server, until its release is asked for. */
  private readonly holders = new Map<string, LeaseStatus>();
  /** By server id: the uid of the lease that has had a server which is not to be reused. */
  private readonly usedBy = new Map<string, string | undefined>();

  constructor(
    private readonly muster: Muster,
    private readonly story: Story,
  ) {}

  get refs() {
    return this.pools.map(({ name }) => `pool/${name}`);
  }

  owns(serverName: unknown) {
    return this.pools.some((pool) => bears(pool, serverName));
  }

  async open() {
    const scaling = { max: MAX, spare: 1, idleTimeout: '3s' };
    const settle = `${SETTLE_MS}ms`;
    this.pools.push(scalingPoolSpec('once', scaling, {}, { settle }));
    this.pools.push(scalingPoolSpec('again', { ...scaling, min: MAX }, {}, { settle, reuse: true, maxAge: '2m' }));
    await this.muster.apply(this.pools);
    await Promise.all(this.refs.map((ref) => this.muster.wait(ref, { timeoutMs: PATIENCE_MS })));
  }

  /** Holders come and go, and an operator rolls the pools out and looks after them, until `isOver`. */
  async play(random: (stream: string) => Random, isOver: () => boolean) {
    let isHeld = true;
    const holders = HOLDERS.map((_, index) => this.holdOften(index, random(`holder ${index}`), isOver));
    await Promise.all([
      Promise.all(holders).then(() => (isHeld = false)),
      this.operate(random('operator'), () => !isHeld),
    ]);
  }

  async take(name: string, options: Parameters<Muster['lease']>[1]) {
    this.story.count('actions', 'lease');
    const ask = () => this.muster.lease(name, { ...options, timeoutMs: PATIENCE_MS });
    const lease = await this.story.insist('convergence', PATIENCE_MS, ask, `lease/${name}`);
    this.story.note(`given ${lease.machines.map(({ name, serverId }) => `${name} (${serverId})`)}`, lease.ref);
    if (lease.machines.length !== (options.count ?? 1))
      throw new Violation('partial', `${lease.ref} has too few machines.`);
    // A lease that was read late may be over already.
    if (hasExpired(lease)) return lease;
    for (const { name: member, pool, serverId } of lease.machines) {
      const other =
        this.holderOf(serverId)?.ref ?? ((this.usedBy.get(serverId) ?? lease.uid) !== lease.uid && 'an earlier lease');
      if (other) throw new Violation('shared', `${member} (${serverId}) went to ${other} and to ${lease.ref}.`);
      this.holders.set(serverId, lease);
      if (pool === 'once') this.usedBy.set(serverId, lease.uid);
    }
    return lease;
  }

  /** A restored database knows nothing of later leases. See docs/recovery.md. */
  forget() {
    this.holders.clear();
    this.usedBy.clear();
  }

  checkWrite({ service, method, path }: LoggedRequest) {
    const holder = service === 'compute' && method === 'DELETE' && this.holderOf(path.split('/')[2]);
    if (holder) throw new Violation('evicted', `${method} ${path} was sent while ${holder.ref} held that server.`);
  }

  checkServers(servers: Server[]) {
    for (const pool of this.pools) {
      const names = servers.map(({ name }) => name).filter((name) => bears(pool, name));
      if (new Set(names).size < names.length) throw new Violation('twin', `Servers share a name: ${names}.`);
      if (names.length > MAX) throw new Violation('overshoot', `pool/${pool.name} has ${names}.`);
    }
  }

  /** Every lease ends, each pool goes back to its min or its spare, and is then deleted. */
  async close(servers: () => Promise<{ name?: unknown }[]>) {
    const shrink = async (pool: ScalingPoolSpec) => {
      await this.lookAfter(pool);
      const size = pool.scaling.min ?? pool.scaling.spare;
      const { replicas, waitingLeases } = await this.muster.get(`pool/${pool.name}`);
      assert.deepEqual([replicas?.leased, replicas?.idle, waitingLeases], [0, size, undefined]);
      const names = (await servers()).map(({ name }) => name).filter((name) => bears(pool, name));
      assert.equal(names.length, size, `pool/${pool.name} has ${names}, and should have ${size}.`);
    };
    for (const pool of this.pools) {
      const ref = `pool/${pool.name}`;
      await this.story.insist('convergence', PATIENCE_MS, () => shrink(pool), ref);
      await this.muster.delete(ref);
      await this.story.insist(
        'convergence',
        0,
        () => this.muster.wait(ref, { for: 'deleted', timeoutMs: PATIENCE_MS }),
        ref,
      );
    }
  }

  private holderOf(serverId: string) {
    const lease = this.holders.get(serverId);
    return lease && !hasExpired(lease) ? lease : undefined;
  }

  private async holdOften(holder: number, random: Random, isOver: () => boolean) {
    for (let turn = 1; !isOver(); turn++) {
      const dies = random.chance(0.06);
      const pool = HOLDERS[holder];
      const terms = { pool, count: random.pick([1, 1, 2]), ttl: dies ? TTL.doomed : TTL.usual };
      const lease = await this.take(`job-${holder}-${turn}`, terms);
      await this.story.sleep(random.between(500, 4000));
      if (dies) continue;
      for (const [id, { uid }] of this.holders) if (uid === lease.uid) this.holders.delete(id);
      this.story.note('release', lease.ref);
      const release = () =>
        this.muster.release(lease.ref).catch((error) => assert.equal(error.code, 'NotFound', error));
      await this.story.insist('convergence', PATIENCE_MS, release, lease.ref);
    }
  }

  private async operate(random: Random, isOver: () => boolean) {
    for (let turn = 1; !isOver(); turn++) {
      for (const pool of this.pools) {
        const rolls = random.chance(0.02);
        if (rolls) pool.server = { ...pool.server, metadata: { revision: `r${turn}` } };
        if (rolls) this.story.count('actions', 'roll out');
        // What fails is done again in the next turn.
        await (rolls ? this.muster.apply(pool, { replace: true }) : this.lookAfter(pool)).catch(() => undefined);
      }
      await this.story.sleep(2000);
    }
  }

  /** Does as the status or the error says. */
  private async lookAfter(pool: ScalingPoolSpec) {
    const needsApply = await this.muster.get(`pool/${pool.name}`).then(
      ({ problem }) => problem?.reason === 'HistoryOutdated',
      (error) => error instanceof MusterError && ['Terminated', 'NotFound'].includes(error.code),
    );
    if (!needsApply) return;
    this.story.note('apply again', `pool/${pool.name}`);
    await this.muster.apply(pool);
  }
}

const hasExpired = ({ expiresAt }: LeaseStatus) => Date.now() >= Date.parse(expiresAt!);
