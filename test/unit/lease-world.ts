// Pools, members, leases and a ledger, run on the workflows' own decisions. Messages wait until an event delivers them.
import assert from 'node:assert/strict';
import type { PoolSpec } from '../../model/spec.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { LeaseClaim, LeaseId } from '../../protocol/lease.js';
import type { Hold } from '../../protocol/ledger.js';
import { ticketOf } from '../../protocol/membership.js';
import * as ledger from '../../workflows/ledger/book.js';
import { decide } from '../../workflows/pool/decide.js';
import { exceedsCapacity } from '../../workflows/pool/demand.js';
import { markIdleMembers } from '../../workflows/pool/idle.js';
import * as leases from '../../workflows/pool/leases.js';
import { dismiss } from '../../workflows/pool/members.js';
import { standingOf } from '../../workflows/pool/observe.js';
import { holderAfter, refusesToGo } from '../../workflows/server/holder.js';

/** The decisions that a test may break, to see that the checks notice. */
export const RULES = { holderAfter, refusesToGo, decide };

interface Server {
  id: string;
  slot: number;
  state: 'waiting' | 'building' | 'ready' | 'degraded' | 'leaving';
  template: string;
  hold: Hold;
  holder?: LeaseId;
  answered?: string;
  orders: (() => void)[];
}

interface Lease extends LeaseClaim {
  pool: Pool;
}

export class World {
  readonly pools: Pool[];
  readonly leases: Lease[] = [];
  readonly book = ledger.emptyBook();
  readonly everGiven = new Set<string>();
  nowMs = 0;
  width = 4;
  serial = 0;

  constructor(
    specs: PoolSpec[],
    readonly quota: number,
    readonly rules: typeof RULES,
  ) {
    this.pools = specs.map((spec) => new Pool(this, spec));
  }

  get holding() {
    return this.leases.filter(({ held, over }) => held && !over);
  }

  ask(pool: Pool, count: number, named?: number[]) {
    const uid = `lease-${this.serial++}`;
    const lease = { pool, name: uid, uid, count: named?.length ?? count, named, askedAtMs: this.serial, ttlMs: 0 };
    this.leases.push(lease);
    pool.sendClaim(lease);
  }

  release(lease: Lease) {
    lease.over = true;
    lease.pool.sendClaim(lease);
  }

  give(lease: Lease, held: Record<number, string>) {
    if (lease.over || lease.held) return lease.pool.sendClaim(lease);
    const ids = Object.values(held);
    assert.equal(ids.length, lease.count, 'not all or nothing');
    if (lease.named) assert.deepEqual(Object.keys(held).map(Number), lease.named, 'other members than those named');
    for (const id of ids) {
      assert.ok(!this.isHeld(id), 'in two leases');
      assert.ok(lease.pool.spec.policy?.reuse || !this.everGiven.has(id), 'used twice');
      this.everGiven.add(id);
    }
    lease.held = held;
  }

  isHeld(id: string) {
    return this.holding.some(({ held }) => Object.values(held!).includes(id));
  }

  serveQuota() {
    const servers = this.pools.flatMap((pool) => [...pool.servers.values()]);
    const used = servers.filter(({ hold }) => hold.granted && !this.book.holds.some(({ id }) => id === hold.id)).length;
    this.book.spent = {};
    const round = ledger.serve(this.book, { instances: { limit: this.quota, used } });
    for (const { id } of round.granted) servers.find((server) => server.id === id)!.hold.granted = true;
    assert.ok(servers.filter(({ hold }) => hold.granted).length <= this.quota, 'over quota');
    return round;
  }

  /** As the audit does. */
  reclaimSpares() {
    const wanted = ledger.heldUpLeaseHolds(this.book, this.serveQuota().shortages).length;
    for (const pool of this.pools) pool.data.quotaWanted = wanted;
  }
}

export class Pool {
  data: leases.LeaseBook & { rolloutTemplate?: string; quotaWanted?: number } = { members: {} };
  readonly servers = new Map<number, Server>();
  inbox: (() => void)[] = [];

  constructor(
    private readonly world: World,
    public spec: PoolSpec,
  ) {}

  get capacity() {
    return 'scaling' in this.spec ? this.spec.scaling.max : this.spec.replicas;
  }

  sendClaim({ pool, ...claim }: Lease) {
    this.inbox.push(() => this.takeClaim(claim));
  }

  /** The pool's workflow is terminated and applied again. Unless the index lags, it reads the leases' memos. */
  forget(indexLags: boolean) {
    const members = [...this.servers.keys()].map((slot) => [slot, { state: 'unknown', template: '', serial: slot }]);
    this.data = { members: Object.fromEntries(members) };
    this.inbox = [];
    for (const server of this.servers.values()) server.orders.push(() => this.report(server));
    for (const lease of this.world.leases.filter(({ pool, over }) => pool === this && !over)) {
      if (!indexLags) this.takeClaim(lease);
      else if (!lease.held) this.sendClaim(lease);
    }
  }

  /** As a reset does: the pool believes that nobody holds its members, and asks none of them. */
  loseTrack() {
    for (const member of Object.values(this.data.members))
      if (!member.ticket && !member.released) member.lease = undefined;
  }

  pass() {
    const { data, world } = this;
    if ('scaling' in this.spec) markIdleMembers(data.members, world.nowMs);
    const standing = standingOf(this.spec, data, world.nowMs);
    const { launches, remove } = world.rules.decide({ ...standing, width: world.width, slotsBackingOff: new Set() });
    data.quotaWanted = undefined;
    for (const slot of Object.values(remove).flat()) {
      const { released } = data.members[slot];
      dismiss(data.members[slot]);
      this.order(slot, (server) => {
        if (!world.rules.refusesToGo(server.holder, { ending: 'delete', released })) server.state = 'leaving';
        assert.ok(server.state !== 'leaving' || !world.isHeld(server.id), 'taken from under its holder');
      });
    }
    for (const [slot, purpose] of launches) {
      const { template } = standing;
      const id = `server-${world.serial++}`;
      const hold = {
        id,
        holder: id,
        owner: this.spec.name,
        amounts: { instances: 1 },
        graceMs: 0,
        granted: false,
        ...purpose,
      };
      data.members[slot] = {
        state: 'building',
        template,
        serial: world.serial,
        purpose,
        unreserved: purpose && true,
      };
      this.servers.set(slot, { id, slot, state: 'waiting', template, hold, orders: [] });
    }
    if ('scaling' in this.spec) assert.ok(this.servers.size <= this.capacity, 'above max');
  }

  desk() {
    const { data, world } = this;
    const leaseOf = (uid: string) => world.leases.find((lease) => lease.uid === uid)!;
    for (const { uid } of data.leases?.filter(({ inDoubt }) => inDoubt) ?? []) this.takeClaim(leaseOf(uid));
    for (const { lease, idle, missing } of standingOf(this.spec, data, world.nowMs).demand?.places ?? []) {
      if (idle.length >= missing) for (const { slot } of idle) leases.assignMember(data, lease, slot);
    }
    for (const { slot, order } of leases.queuedHolderOrders(data)) {
      data.members[slot].holderOrderIsQueued = undefined;
      this.order(slot, (server) => {
        server.holder = world.rules.holderAfter(server.holder, order, server.state === 'ready');
        server.answered = ticketOf(order);
      });
    }
    const assigned = leases.membersByLease(data.members);
    for (const lease of data.leases?.filter(({ granted }) => !granted) ?? []) {
      const confirmed = leases.confirmedMembers(lease, assigned.get(lease.uid) ?? []);
      if (confirmed) {
        Object.assign(lease, { granted: confirmed.map(({ slot }) => slot), confirmed: undefined });
        world.give(leaseOf(lease.uid), Object.fromEntries(confirmed.map(({ slot, serverId }) => [slot, serverId])));
      } else if (exceedsCapacity(data, lease, this.capacity) && !leaseOf(lease.uid).held)
        world.release(leaseOf(lease.uid));
    }
  }

  /** The member takes its next order or, if it has none, its next step. */
  advance(server: Server) {
    const { world } = this;
    const order = server.orders.shift();
    if (order) return order();
    const before = server.state;
    if (before === 'leaving') {
      ledger.releaseHolds(world.book, [server.id]);
      this.servers.delete(server.slot);
      return void this.inbox.push(() => delete this.data.members[server.slot]);
    }
    if (before === 'waiting') {
      ledger.addHolds(world.book, [server.hold]);
      world.serveQuota();
      if (server.hold.granted) server.state = 'building';
    } else if (before === 'building') {
      ledger.releaseHolds(world.book, [server.id]);
      server.state = 'ready';
    } else return;
    this.report(server);
  }

  sicken(server: Server) {
    if (server.state !== 'ready') return;
    server.state = 'degraded';
    this.report(server);
  }

  roll(revision: string) {
    this.spec = { ...this.spec, server: { ...this.spec.server, metadata: { revision } } };
    this.data.rolloutTemplate = templateFingerprint(this.spec.server);
  }

  private takeClaim(claim: LeaseClaim) {
    leases.applyClaim(this.data, claim, () => this.spec.policy?.reuse === true);
    for (const [slot, member] of Object.entries(this.data.members)) {
      if (member.queuedOrder === 'retry') this.order(Number(slot), () => undefined);
      member.queuedOrder = undefined;
    }
  }

  private order(slot: number, take: (server: Server) => void) {
    const server = this.servers.get(slot);
    server?.orders.push(() => (take(server), this.report(server)));
  }

  private report({ slot, state, template, holder, answered, id }: Server) {
    const [isInFlight, isSick] = [state === 'waiting' || state === 'building', state === 'degraded'];
    this.inbox.push(() => {
      const member = this.data.members[slot];
      Object.assign(member, { state, template, replaceable: isSick, reason: isSick ? 'ServerGone' : undefined });
      member.unreserved = (member.purpose && state === 'waiting') || undefined;
      const fitsAtMost = state === 'waiting' ? this.world.quota : undefined;
      if (member.purpose?.group) leases.applyGroupReport(this.data, member.purpose.group.size, { state, fitsAtMost });
      if (!isInFlight) member.purpose = undefined;
      leases.applyHolderReport(this.data, member, {
        slot,
        state,
        answered,
        serverId: id,
        holder: holder && { lease: holder, addresses: [] },
      });
    });
  }
}
