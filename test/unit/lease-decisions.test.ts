import assert from 'node:assert/strict';
import fc from 'fast-check';
import type { Hold } from '../../protocol/ledger.js';
import { addHolds, emptyBook, releaseHolds, reservedAmounts, serve } from '../../workflows/ledger/book.js';
import { applyClaim, applyHolderReport, cancelHolderOrder, type LeaseBook } from '../../workflows/pool/leases.js';
import { poolSpec, scalingPoolSpec } from '../support/specs.js';
import { RULES, World } from './lease-world.js';

const SEEDED = { seed: Number(process.env.MUSTER_TEST_SEED ?? 20_261_229), numRuns: 300 };
const LARGEST_GROUP = 3;

const weighted = (weight: number, ...types: string[]) => ({
  weight,
  arbitrary: fc.record({ type: fc.constantFrom(...types), pool: fc.nat(1), pick: fc.nat(1000) }),
});
const event = fc.oneof(
  weighted(30, 'advance', 'deliver'),
  weighted(14, 'pass', 'desk'),
  weighted(6, 'ask', 'ask', 'release', 'settle'),
  weighted(2, 'name', 'sicken', 'tick', 'roll', 'forget', 'lose track', 'reclaim'),
);
const shape = fc.record({
  fixed: fc.boolean(),
  reuse: fc.boolean(),
  max: fc.integer({ min: 3, max: 6 }),
  spare: fc.nat(2),
});

/** A lease on a fixed pool lacks the quota that another pool's idle members have. */
const IDLE_BESIDE_FIXED = [
  [
    { fixed: true, reuse: false, max: 3, spare: 0 },
    { fixed: false, reuse: true, max: 5, spare: 0 },
  ],
  0,
  [
    ['ask', 1, 2],
    ['ask', 0, 0],
    ['ask', 0, 2],
    ['deliver', 1, 0],
    ['pass', 1, 0],
    ['ask', 1, 1],
  ].map(([type, pool, pick]) => ({ type, pool, pick })),
];

/** A group lacks its last member, and the lowest free slots are those that a later lease names. */
const NAMED_BEHIND_GROUP = [
  [
    { fixed: false, reuse: false, max: 5, spare: 2 },
    { fixed: false, reuse: false, max: 3, spare: 0 },
  ],
  0,
  [
    ['ask', 0, 0],
    ['ask', 0, 0],
    ['name', 0, 0],
    ['ask', 0, 2],
    ['name', 0, 2],
    ['ask', 1, 2],
    ['settle', 0, 1],
    ['deliver', 0, 0],
    ['deliver', 0, 0],
    ['deliver', 0, 0],
    ['pass', 0, 0],
  ].map(([type, pool, pick]) => ({ type, pool, pick })),
];

function specsOf([first, second]) {
  const scaling = ({ max, spare, reuse }, name: string) =>
    scalingPoolSpec(name, { max, spare, idleTimeout: '1s' }, {}, { reuse });
  return [first.fixed ? poolSpec('ci', 3, {}, { reuse: first.reuse }) : scaling(first, 'ci'), scaling(second, 'mpi')];
}

/** One turn for everybody. */
function round(world: World) {
  for (const pool of world.pools) {
    for (const deliver of pool.inbox.splice(0)) deliver();
    pool.desk();
    pool.pass();
    for (const server of [...pool.servers.values()]) pool.advance(server);
  }
}

function happen(world: World, { type, pool: index, pick }) {
  const pool = world.pools[index];
  const any = <T>(items: T[]) => items.slice(pick % items.length).slice(0, 1);
  const actions = {
    advance: () => any([...pool.servers.values()]).forEach((server) => pool.advance(server)),
    deliver: () => pool.inbox.shift()?.(),
    pass: () => pool.pass(),
    desk: () => pool.desk(),
    settle: () => Array.from({ length: pick % 6 }, () => round(world)),
    ask: () => world.ask(pool, 1 + (pick % LARGEST_GROUP)),
    name: () => world.ask(pool, 1, [[0], [2], [0, 1], [1, 2]][pick % 4]),
    release: () => any(world.leases.filter(({ over }) => !over)).forEach((lease) => world.release(lease)),
    sicken: () => any([...pool.servers.values()]).forEach((server) => pool.sicken(server)),
    tick: () => (world.nowMs += 1000),
    roll: () => pool.roll(`r${pick % 3}`),
    forget: () => pool.forget(pick % 2 === 0),
    'lose track': () => pool.loseTrack(),
    reclaim: () => world.reclaimSpares(),
  };
  actions[type]();
}

function checkAnyOrderOfEvents(rules: typeof RULES) {
  const events = fc.array(event, { maxLength: 300, size: 'max' });
  const property = fc.property(fc.tuple(shape, shape), fc.nat(4), events, (shapes, moreQuota, happenings) => {
    // Room for one group, beside all that a fixed pool takes in a rollout.
    const world = new World(specsOf(shapes), LARGEST_GROUP + moreQuota + (shapes[0].fixed ? 4 : 0), rules);
    for (const next of happenings) happen(world, next);

    // No more faults, and each holder is soon done. A pool that has lost track hears from its members in the end.
    for (const pool of world.pools) pool.forget(false);
    const isOver = () => world.leases.every(({ over }) => over);
    for (let turn = 1; turn <= 1000 && !isOver(); turn++) {
      round(world);
      if (turn % 5 === 0) for (const lease of world.holding) world.release(lease);
      if (turn % 10 === 0) world.reclaimSpares();
    }
    assert.ok(isOver(), 'never served');

    for (let turn = 0; turn < 40; turn++, world.nowMs += 1000) round(world);
    for (const { spec, servers, data } of world.pools) {
      assert.equal(servers.size, 'scaling' in spec ? spec.scaling.spare : spec.replicas, 'not back to its size');
      assert.ok(
        [...servers.values()].every(({ holder, state }) => !holder && state !== 'degraded'),
        'not clean',
      );
      assert.deepEqual(data.leases ?? [], []);
    }
  });
  fc.assert(property, { ...SEEDED, examples: [IDLE_BESIDE_FIXED, NAMED_BEHIND_GROUP], endOnFailure: rules !== RULES });
}

const fails = (rules: Partial<typeof RULES>, message: RegExp) =>
  assert.throws(
    () => checkAnyOrderOfEvents({ ...RULES, ...rules }),
    (error: Error) => (assert.match((error.cause as Error).message, message), true),
  );

describe('leases', () => {
  it('never share or lose a machine, get all their machines or none, and are all served in the end', () => {
    checkAnyOrderOfEvents(RULES);
  });

  it('would share a machine if a member took any holder', () => {
    fails({ holderAfter: (_holder, order) => order.lease }, /^(in two leases|used twice)/);
  });

  it('would lose a machine if a member went whenever it was told', () => {
    fails({ refusesToGo: () => false }, /^taken from under its holder/);
  });

  it('would hold each other up for ever if a group took its quota bit by bit, and kept it', () => {
    const decide: typeof RULES.decide = (situation) => {
      const { launches, remove, ...rest } = RULES.decide(situation);
      const singly = [...launches].map(
        ([slot, it]) => [slot, it?.group ? { ...it, group: { id: `${slot}`, size: 1 } } : it] as const,
      );
      return {
        ...rest,
        launches: new Map(singly),
        remove: {
          ...remove,
          idle: situation.demand ? [] : remove.idle,
          surplus: situation.demand ? [] : remove.surplus,
        },
      };
    };
    fails({ decide }, /^never served/);
  });
});

describe('a lease that has lost the record of its grant', () => {
  const claim = { name: 'job', uid: 'u', count: 1, askedAtMs: 1, ttlMs: 0 };
  function afterLoss(): LeaseBook {
    const members = { 0: { state: 'ready' as const, template: '', serial: 0, lease: 'u' } };
    const book = { members, leases: [{ ...claim, granted: [0] }] };
    applyClaim(book, claim, () => false);
    return book;
  }

  for (const reuse of [false, true]) {
    it(`${reuse ? 'gives back' : 'uses up'} its member if it ends before a new grant, with reuse: ${reuse}`, () => {
      const book = afterLoss();
      applyClaim(book, { ...claim, over: true }, () => reuse);
      assert.equal(book.members[0].used, reuse ? undefined : true);
    });
  }

  it('keeps a member whose new workflow knows of no holder', () => {
    const book = afterLoss();
    cancelHolderOrder(book.members[0]);
    applyHolderReport(book, book.members[0], { slot: 0, state: 'ready', serverId: 'server' });
    assert.equal(book.members[0].lease, 'u');
  });
});

describe('a pool that has quota to spare', () => {
  it('builds each machine once as leases arrive, in whatever order its members report', () => {
    const events = fc.array(fc.oneof(weighted(20, 'advance', 'deliver', 'pass', 'desk'), weighted(2, 'ask')), {
      maxLength: 60,
      size: 'max',
    });
    const property = fc.property(fc.integer({ min: 3, max: 8 }), fc.nat(2), events, (max, spare, happenings) => {
      const world = new World([scalingPoolSpec('ci', { max, spare })], 100, RULES);
      for (const next of happenings) happen(world, { ...next, pool: 0 });
      for (let turn = 0; turn < 20; turn++) round(world);
      // Leases take their ids from the same count as members.
      const started = world.serial - world.leases.length;
      const leased = world.holding.reduce((sum, { count }) => sum + count, 0);
      assert.equal(started, Math.min(max, leased + spare));
    });
    fc.assert(property, SEEDED);
  });
});

describe('a pool that lacks quota or room', () => {
  function worldOf(spec, quota: number) {
    const world = new World([spec], quota, RULES);
    const settle = () => Array.from({ length: 20 }, () => round(world));
    settle();
    return { world, pool: world.pools[0], settle };
  }
  const waitingFor = ({ servers }) =>
    [...servers.values()].filter(({ state }) => state === 'waiting').map(({ slot, hold }) => [slot, hold.need]);

  it('does not start and dismiss members over and over, in whatever order they report', () => {
    const property = fc.property(fc.nat(2), fc.array(fc.nat(), { minLength: 200, maxLength: 200 }), (spare, picks) => {
      const world = new World([scalingPoolSpec('ci', { max: 8, spare })], 0, RULES);
      const [pool] = world.pools;
      world.ask(pool, 1);
      for (const pick of picks) {
        pool.inbox.shift()?.();
        pool.pass();
        happen(world, { type: 'advance', pool: 0, pick });
      }
      assert.deepEqual(waitingFor(pool), [[0, 'lease']]);
      assert.equal(world.serial, 2);
    });
    fc.assert(property, { ...SEEDED, numRuns: 20 });
  });

  for (const count of [5, 8]) {
    it(`lets later leases pass a group of ${count} on a limit of 4, and keeps its min`, () => {
      const { world, pool, settle } = worldOf(scalingPoolSpec('ci', { min: 2, max: 8 }), 4);
      world.width = 1;
      for (const each of [count, 2, 1]) world.ask(pool, each);
      settle();
      assert.deepEqual(
        world.holding.map((lease) => lease.count),
        [2, 1],
      );
      assert.equal(waitingFor(pool).length, 1);
    });
  }

  it('asks in the name of a lease, although its own members have the width or the slot', () => {
    const wide = worldOf(poolSpec('ci', 9), 0);
    wide.world.ask(wide.pool, 1);
    wide.settle();
    assert.equal(waitingFor(wide.pool).filter(([, need]) => need === 'lease').length, 1);

    const named = worldOf(scalingPoolSpec('ci', { min: 2, max: 4 }), 0);
    named.world.ask(named.pool, 1, [0]);
    named.settle();
    assert.deepEqual(
      waitingFor(named.pool).find(([slot]) => slot === 0),
      [0, 'lease'],
    );
  });

  it('gives up a stopped spare, after its idle timeout, for a lease that needs the room', () => {
    const { world, pool, settle } = worldOf(scalingPoolSpec('ci', { max: 2, spare: 1, idleTimeout: '1s' }), 4);
    Object.assign(pool.data.members[0], { state: 'degraded', reason: 'ServerStopped' });
    world.ask(pool, 2);
    settle();
    assert.deepEqual(world.holding, []);
    world.nowMs += 1000;
    settle();
    assert.equal(world.holding.length, 1);
  });
});

describe('the ledger', () => {
  const hold = (id: string, owner: string, purpose: Partial<Hold> = {}): Hold => ({
    ...{ id, holder: id, owner, amounts: { cores: 2 }, graceMs: 0, granted: false },
    ...purpose,
  });
  const member = (id: string, size: number) => hold(id, id[0], { need: 'lease', group: { id: id[0], size } });
  const granted = (book, used: number) => serve(book, { cores: { limit: 8, used } }).granted.map(({ id }) => id);

  it("sets a whole group's quota aside at its first hold, and only for as long as it has a hold", () => {
    const book = emptyBook();
    addHolds(book, [member('a1', 3), member('b1', 3), member('b2', 3), member('b3', 3)]);
    assert.deepEqual(granted(book, 0), ['a1']);
    assert.deepEqual(reservedAmounts(book), { cores: 6 });
    addHolds(book, [member('a2', 3), hold('web', 'web'), hold('db', 'db')]);
    assert.deepEqual(granted(book, 0).sort(), ['a2', 'web']);

    releaseHolds(book, ['a1', 'a2', 'web', 'db']);
    assert.deepEqual(reservedAmounts(book), {});
  });

  it('gives a spare nothing while a lease waits, unless that lease could never fit', () => {
    const book = emptyBook();
    addHolds(book, [hold('spare', 'warm', { need: 'spare' }), member('a1', 3)]);
    assert.deepEqual(granted(book, 4), []);
    releaseHolds(book, ['a1']);
    addHolds(book, [member('b1', 5)]);
    assert.deepEqual(granted(book, 4), ['spare']);
  });
});
