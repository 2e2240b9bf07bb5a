import assert from 'node:assert/strict';
import fc from 'fast-check';
import { decide as decidePool } from '../../workflows/pool/decide.js';
import { waveSize } from '../../workflows/pool/delete-pace.js';
import { halveWidth as narrowed } from '../../workflows/pool/launch.js';
import { isInFlight, isLeaving, isUnsure, listMembers, type Member } from '../../workflows/pool/members.js';
import type { Situation } from '../../workflows/pool/situation.js';

const SEEDED = { seed: 20_261_225, numRuns: 400 };

const event = fc.oneof(
  { weight: 12, arbitrary: fc.record({ type: fc.constant('advance' as const), pick: fc.nat() }) },
  {
    weight: 4,
    arbitrary: fc.record({ type: fc.constantFrom('fail', 'wait', 'sicken', 'vanish', 'lose'), pick: fc.nat() }),
  },
  { weight: 2, arbitrary: fc.record({ type: fc.constantFrom('pause', 'resume', 'rested'), pick: fc.nat() }) },
  { weight: 1, arbitrary: fc.record({ type: fc.constantFrom('scale', 'roll', 'edit', 'width'), pick: fc.nat(8) }) },
);
type Event = typeof event extends fc.Arbitrary<infer T> ? T : never;
const policy = fc
  .record({ maxSurge: fc.nat(3), maxUnavailable: fc.nat(3) })
  .filter((p) => p.maxSurge + p.maxUnavailable > 0);

function decide(situation: Situation) {
  const { launches, remove, tooManyUnhealthy } = decidePool(situation);
  const start = [...launches.keys()];
  return { start, surplus: remove.surplus, makeRoom: remove.outdated, heal: remove.unhealthy, tooManyUnhealthy };
}
type Decide = typeof decide;

/** A pool whose members do what the events say, checking each decision before it is carried out. */
class World {
  private births = 0;
  private readonly resting = new Set<number>();
  readonly pool: Situation;

  constructor(
    replicas: number,
    rules: Situation['policy'],
    private readonly decide: Decide,
  ) {
    this.pool = {
      replicas,
      policy: rules,
      template: 'v0',
      rolling: false,
      width: 8,
      members: {},
      slotsBackingOff: this.resting,
    };
  }

  happen({ type, pick }: Event) {
    const { pool } = this;
    const slots = Object.keys(pool.members).map(Number);
    const slot = slots[pick % slots.length];
    const member: Member | undefined = pool.members[slot];
    if (type === 'scale') pool.replicas = pick;
    else if (type === 'width') pool.width = pick;
    else if (type === 'roll' || type === 'edit')
      Object.assign(pool, { template: `v${pick % 3}`, rolling: type === 'roll' });
    else if (type === 'rested') this.resting.clear();
    else if (!member) return;
    else if (type === 'pause' || type === 'resume') member.paused = type === 'pause' && !member.dismissed;
    else if (type === 'advance') this.advance(slot);
    else if (type === 'fail' && isInFlight(member)) member.state = 'leaving';
    else if (type === 'wait' && member.state === 'building') member.state = 'waiting';
    else if (type === 'lose' && member.state === 'ready') member.state = 'lost';
    else if ((type === 'sicken' || type === 'vanish') && member.state === 'ready') {
      const reason = type === 'sicken' ? 'ServerError' : 'ServerGone';
      Object.assign(member, { state: 'degraded', reason, replaceable: true });
    }
  }

  advance(slot: number) {
    const member = this.pool.members[slot];
    // A lost member has no workflow that could be paused, and an order to go ends a pause.
    if (member.state === 'lost' || member.dismissed) member.paused = false;
    if (member.paused) return;
    if (isLeaving(member)) delete this.pool.members[slot];
    else if (member.state !== 'degraded') member.state = member.state === 'waiting' ? 'building' : 'ready';
  }

  decideAndCheck() {
    const { members, replicas, policy, rolling, template, width } = this.pool;
    const { start, surplus, makeRoom, heal, tooManyUnhealthy } = this.decide(this.pool);
    const all = listMembers(members);
    const live = all.filter((member) => !isLeaving(member));
    const removed = [...surplus, ...makeRoom, ...heal];

    if (start.length > 0) {
      assert.ok(all.length + start.length <= replicas + (rolling ? policy.maxSurge : 0), 'overshoot');
      assert.ok(live.filter((it) => isInFlight(it) && !it.paused).length + start.length <= width, 'too wide');
      assert.ok(
        start.every((slot) => !(slot in members)),
        'a taken slot',
      );
    }
    if (live.some(isUnsure)) assert.deepEqual(removed, [], 'removed in doubt');
    const isReady = ({ state }: Member) => state === 'ready';
    const readyRemoved = removed.filter((slot) => isReady(members[slot])).length;
    if (readyRemoved > 0) {
      const floor = replicas - (rolling ? policy.maxUnavailable : 0);
      assert.ok(live.filter(isReady).length - readyRemoved >= floor, 'too few left ready');
    }
    if (heal.length > 0) {
      const inError = live.filter(({ reason }) => reason === 'ServerError').length;
      assert.ok(inError <= 1 || inError <= 0.2 * live.length, 'healed during a wider fault');
      const going = all.filter((member) => isLeaving(member) && (member.dismissed || !member.paused));
      assert.ok(heal.length === 1 && members[heal[0]].replaceable && going.length === 0, 'not one at a time');
      assert.ok(!members[heal[0]].paused && !this.resting.has(heal[0]), 'healed while paused or resting');
    }

    for (const slot of removed) members[slot].dismissed = true;
    for (const slot of heal) this.resting.add(slot);
    for (const slot of start) members[slot] = { state: 'building', template, serial: this.births++ };
    return tooManyUnhealthy;
  }

  /** No more faults. No member gets well by itself, but for as many as keep the brake on mass replacement on. */
  calmDown() {
    for (let round = 0; round < 100; round++) {
      this.resting.clear();
      const members = Object.values(this.pool.members);
      const inError = members.find((it) => it.reason === 'ServerError' && !isLeaving(it));
      if (this.decideAndCheck()) Object.assign(inError!, { state: 'ready', reason: undefined, replaceable: false });
      for (const slot of Object.keys(this.pool.members)) this.advance(Number(slot));
    }
    return Object.values(this.pool.members);
  }
}

function checkAnyOrderOfEvents(decideNext: Decide) {
  const events = fc.array(event, { maxLength: 150, size: 'max' });
  const property = fc.property(fc.nat(8), policy, events, (replicas, rules, happenings) => {
    const world = new World(replicas, rules, decideNext);
    const { pool } = world;
    for (const next of happenings) {
      world.decideAndCheck();
      world.happen(next);
    }

    pool.width = 1;
    const unhealed = world.calmDown().filter(({ replaceable, paused }) => replaceable && !paused);
    assert.deepEqual(unhealed, [], 'not healed');
    for (const member of Object.values(pool.members)) member.paused = false;
    const members = world.calmDown();
    assert.deepEqual(
      members.map(({ state }) => state),
      Array(pool.replicas).fill('ready'),
    );
    if (pool.rolling) assert.ok(members.every(({ template }) => template === pool.template));
  });
  fc.assert(property, { ...SEEDED, endOnFailure: decideNext !== decide });
}

describe("a pool's decisions", () => {
  it('keep the promises in any order of events, and reach the spec once the faults stop', () => {
    checkAnyOrderOfEvents(decide);
  });

  it('would not without healing, or if a paused member held the others up', () => {
    const notHealed = (error) => error.cause.message.startsWith('not healed');
    assert.throws(() => checkAnyOrderOfEvents((pool) => ({ ...decide(pool), heal: [] })), notHealed);
    assert.throws(() => checkAnyOrderOfEvents((pool) => decide({ ...pool, pausedHoldUp: true })), notHealed);
  });

  it('narrow to a single probe when a whole batch fails, whatever its size', () => {
    const property = fc.property(fc.integer({ min: 1, max: 1000 }), (batch) => {
      let width = Infinity;
      for (let inFlight = batch; inFlight > 0; inFlight--) width = narrowed(width, inFlight);
      assert.equal(width, 1);
    });
    fc.assert(property, SEEDED);
    assert.equal(narrowed(Infinity, 100), 50);
  });
});

describe("the waves of a pool's delete", () => {
  for (const [what, waiting, deleting, told] of [
    ['take a small pool at once', 19, 0, 19],
    ['give a few members of a larger pool a head start', 40, 0, 3],
    ['then take the rest', 37, 3, 37],
    ['never have more than 400 members deleting', 5000, 3, 397],
    ['wait for room for a wave that is worth its task', 5000, 360, 0],
    ['take the last members as soon as they fit', 10, 390, 10],
  ] as const) {
    it(what, () => assert.equal(Math.min(waiting, waveSize(waiting, deleting)), told));
  }
});
