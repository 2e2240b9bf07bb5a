import assert from 'node:assert/strict';
import fc from 'fast-check';
import { decide, narrowed, type Situation } from '../../workflows/pool/decide.js';
import { isInFlight, isLeaving, isUnsure, listMembers, type Member } from '../../workflows/pool/members.js';

const SEEDED = { seed: 20_261_225, numRuns: 400 };

const event = fc.oneof(
  { weight: 12, arbitrary: fc.record({ type: fc.constant('advance' as const), pick: fc.nat() }) },
  { weight: 4, arbitrary: fc.record({ type: fc.constantFrom('fail', 'wait', 'sicken', 'lose'), pick: fc.nat() }) },
  { weight: 1, arbitrary: fc.record({ type: fc.constantFrom('scale', 'roll', 'edit', 'width'), pick: fc.nat(8) }) },
);
type Event = typeof event extends fc.Arbitrary<infer T> ? T : never;
const policy = fc
  .record({ maxSurge: fc.nat(3), maxUnavailable: fc.nat(3) })
  .filter((p) => p.maxSurge + p.maxUnavailable > 0);

/** A pool whose members do what the events say, checking each decision before it is carried out. */
class World {
  private births = 0;
  readonly pool: Situation;

  constructor(replicas: number, rules: Situation['policy']) {
    this.pool = { replicas, policy: rules, template: 'v0', rolling: false, width: 8, members: {}, resting: new Set() };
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
    else if (!member) return;
    else if (type === 'advance') this.advance(slot);
    else if (type === 'fail' && isInFlight(member)) member.state = 'leaving';
    else if (type === 'wait' && member.state === 'building') member.state = 'waiting';
    else if (type === 'lose' && member.state === 'ready') member.state = 'lost';
    else if (type === 'sicken' && member.state === 'ready') {
      Object.assign(member, { state: 'degraded', reason: 'ServerError', replaceable: true });
    }
  }

  advance(slot: number) {
    const member = this.pool.members[slot];
    if (isLeaving(member)) delete this.pool.members[slot];
    else if (member.state !== 'degraded') member.state = member.state === 'waiting' ? 'building' : 'ready';
  }

  decideAndCheck() {
    const { members, replicas, policy, rolling, template, width } = this.pool;
    const { start, surplus, makeRoom, heal } = decide(this.pool);
    const all = listMembers(members);
    const live = all.filter((member) => !isLeaving(member));
    const removed = [...surplus, ...makeRoom, ...heal];

    if (start.length > 0) {
      assert.ok(all.length + start.length <= replicas + (rolling ? policy.maxSurge : 0), 'overshoot');
      assert.ok(live.filter(isInFlight).length + start.length <= width, 'too wide');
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
      assert.ok(heal.length === 1 && members[heal[0]].replaceable && all.length === live.length, 'not one at a time');
    }

    for (const slot of removed) members[slot].dismissed = true;
    for (const slot of start) members[slot] = { state: 'building', template, born: this.births++ };
  }
}

describe("a pool's decisions", () => {
  it('keep the promises in any order of events, and reach the spec once the faults stop', () => {
    const property = fc.property(
      fc.nat(8),
      policy,
      fc.array(event, { maxLength: 150, size: 'max' }),
      (replicas, rules, events) => {
        const world = new World(replicas, rules);
        const { pool } = world;
        for (const next of events) {
          world.decideAndCheck();
          world.happen(next);
        }

        pool.width = 1;
        for (const member of Object.values(pool.members)) {
          if (member.state === 'degraded')
            Object.assign(member, { state: 'ready', reason: undefined, replaceable: false });
        }
        for (let round = 0; round < 60; round++) {
          world.decideAndCheck();
          for (const slot of Object.keys(pool.members)) world.advance(Number(slot));
        }
        const members = Object.values(pool.members);
        assert.deepEqual(
          members.map(({ state }) => state),
          Array(pool.replicas).fill('ready'),
        );
        if (pool.rolling) assert.ok(members.every(({ template }) => template === pool.template));
      },
    );
    fc.assert(property, SEEDED);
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
