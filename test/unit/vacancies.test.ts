import assert from 'node:assert/strict';
import fc from 'fast-check';
import { decide } from '../../workflows/pool/decide.js';
import { isLeaving, listMembers } from '../../workflows/pool/members.js';
import { standingOf } from '../../workflows/pool/observe.js';
import { addMember, newPoolData } from '../../workflows/pool/state.js';
import { vacate } from '../../workflows/pool/vacancies.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { poolSpec } from '../support/specs.js';

const event = fc.record({
  type: fc.constantFrom('advance', 'advance', 'advance', 'advance', 'fail', 'vanish', 'roll', 'scale'),
  pick: fc.nat(20),
});

/** A pool with data volumes, whose members do what the events say. */
class World {
  readonly data = newPoolData();
  spec;

  constructor(replicas: number) {
    this.spec = poolSpec(
      'db',
      replicas,
      { volumes: [{ name: 'data', sizeGb: 1 }] },
      { maxSurge: 3, maxUnavailable: 3 },
    );
  }

  get names() {
    const members = listMembers(this.data.members).filter(({ clearing }) => !clearing);
    return [...members.map(({ slot }) => slot), ...Object.keys(this.data.vacancies ?? {}).map(Number)].sort();
  }

  happen({ type, pick }) {
    const { data, spec } = this;
    const all = listMembers(data.members);
    const busy = all.filter((member) => member.state === 'building' || isLeaving(member));
    const { slot } = (type === 'vanish' ? all[pick % all.length] : busy[pick % busy.length]) ?? {};
    const member = data.members[slot];
    if (type === 'scale') this.spec = { ...spec, replicas: pick % 5 };
    else if (type === 'roll') {
      this.spec = { ...spec, server: { ...spec.server, userData: String(pick) } };
      data.rolloutTemplate = templateFingerprint(this.spec.server);
    } else if (member && isLeaving(member)) vacate(data, slot, member.clearing ? undefined : []);
    else if (member && type === 'advance') Object.assign(member, { state: 'ready', untried: undefined });
    else if (member && type === 'fail') member.state = 'leaving';
    else if (member?.state === 'ready')
      Object.assign(member, { state: 'degraded', reason: 'ServerGone', replaceable: true });
    this.pass();
  }

  pass() {
    const { data, spec, names } = this;
    const situation = { ...standingOf(spec, data, 0), width: 100, slotsBackingOff: new Set<number>() };
    const { launches, remove, surplusNames = [] } = decide(situation);
    const serving = listMembers(data.members).filter((it) => !isLeaving(it) && it.state !== 'building').length;
    const rolled = remove.outdated.filter((slot) => data.members[slot].state !== 'building').length;
    assert.ok(rolled === 0 || serving - rolled >= spec.replicas - 1, 'two are away');

    for (const slot of remove.surplus) data.members[slot].dropped = true;
    for (const slot of Object.values(remove).flat()) data.members[slot].dismissed = true;
    for (const slot of launches.keys())
      addMember(data, slot, { state: 'building', template: situation.template, hasParts: true, untried: true });
    for (const slot of surplusNames.filter((each) => data.vacancies?.[each]))
      addMember(data, slot, { state: 'leaving', template: situation.template, clearing: true });

    const [lost, gained] = [
      names.filter((it) => !this.names.includes(it)),
      this.names.filter((it) => !names.includes(it)),
    ];
    assert.ok(lost.length <= Math.max(0, names.length - spec.replicas), `names ${lost} lost their parts`);
    assert.ok(gained.length <= Math.max(0, spec.replicas - names.length), `names ${gained} are too many`);
  }
}

describe('a pool with stable parts', () => {
  it('gains and loses names only by its size, rolls one member at a time, and comes to rest', () => {
    const property = fc.property(fc.nat(4), fc.array(event, { maxLength: 80, size: 'max' }), (replicas, events) => {
      const world = new World(replicas);
      world.pass();
      for (const each of events) world.happen(each);
      for (let round = 0; round < 60; round++) world.happen({ type: 'advance', pick: 0 });

      const template = templateFingerprint(world.spec.server);
      assert.deepEqual(
        listMembers(world.data.members).map((member) => [member.state, member.template]),
        Array.from({ length: world.spec.replicas }, () => ['ready', template]),
      );
      assert.deepEqual(world.data.vacancies ?? {}, {});
    });
    fc.assert(property, { seed: 20_261_230, numRuns: 300 });
  });
});
