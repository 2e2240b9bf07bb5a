import assert from 'node:assert/strict';
import { renderPlan } from '../../cli/render/plan.js';
import { sanitized } from '../../cli/render/terminal.js';
import type { Spec } from '../../model/spec.js';
import type { Address } from '../../model/status.js';
import { planChanges } from '../../protocol/effects.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { destructionOfServer } from '../../protocol/losses.js';
import type { Members } from '../../workflows/pool/members.js';
import { placementOf } from '../../workflows/pool/placement.js';
import { newPoolData, type PoolContext } from '../../workflows/pool/state.js';
import { workOutPlan } from '../../workflows/reports/plan.js';
import { dataVolume } from '../support/parts.js';
import { poolSpec, scalingPoolSpec, serverSpec } from '../support/specs.js';

describe("a plan's changes", () => {
  const effects = (from: Spec, to: Spec, replace = false) =>
    planChanges(from, to, { replace }).map(({ key, effect }) => `${key} ${effect}`);
  const [plain, tagged] = [serverSpec('web'), serverSpec('web', { tags: ['a'] })];

  it('say what apply does with and without --replace', () => {
    assert.deepEqual(effects(plain, tagged), ['server.tags in-place']);
    assert.deepEqual(effects(plain, tagged, true), ['server.tags new-machine']);
    assert.deepEqual(effects({ ...plain, protect: true }, tagged, true), ['server.tags in-place', 'protect in-place']);
    const [from, to] = [dataVolume(), { ...dataVolume({ onDelete: 'delete' }), flavor: 'small', tags: ['a'] }];
    assert.deepEqual(effects(poolSpec('ci', 1, from), poolSpec('ci', 2, to)), [
      'server.flavor new-machine',
      'server.volumes in-place',
      'server.tags with-new-machine',
      'replicas in-place',
    ]);
  });

  it("leave out a host's user data, and cut long values short", () => {
    const host = { kind: 'Host', name: 'h', cloud: 'c', driver: 'd', image: { url: 'u', checksum: 'c' } } as const;
    const to = { ...host, online: false, userData: 'hunter2', networkData: { links: Array(9999).fill('x') } };
    assert.deepEqual(effects(host, to), ['online in-place', 'userData new-machine', 'networkData.links new-machine']);
    assert.doesNotMatch(JSON.stringify(planChanges(host, to, {})), /hunter2|.{2000}/);
  });
});

describe('the members that a plan says go', () => {
  const applied = poolSpec('ci', 4);
  const ready = { state: 'ready', template: templateFingerprint(applied.server) } as const;
  const placement = (members: Members, spec = applied, replace = false) => {
    const pool = { spec: applied, data: { ...newPoolData(), discovered: true, members } } as PoolContext;
    return placementOf(pool, spec, { replace })!;
  };
  const going = (...args: Parameters<typeof placement>) =>
    placement(...args).going!.first.map(({ action, ref }) => `${action} ${ref.slice('server/'.length)}`);
  const members: Members = {
    0: { ...ready, serial: 9 },
    1: { ...ready, serial: 1, state: 'degraded' },
    2: { ...ready, serial: 2 },
    3: { ...ready, serial: 3 },
  };

  it('are those that the pool would choose', () => {
    const before = structuredClone(members);
    assert.deepEqual(going(members, poolSpec('ci', 2)), ['delete ci-0', 'delete ci-1']);
    assert.deepEqual(going(members, poolSpec('ci', 4, { flavor: 'small' })), []);
    const rolled = ['delete ci-1', 'replace ci-0', 'replace ci-2', 'replace ci-3'];
    assert.deepEqual(going(members, poolSpec('ci', 3, { flavor: 'small' }), true), rolled);
    assert.deepEqual(going(members, poolSpec('ci', 3, dataVolume())), ['delete ci-3']);
    assert.deepEqual(going(members, scalingPoolSpec('ci', { max: 3 })), ['delete ci-1']);
    assert.deepEqual(members, before);
  });

  it('are listed only in part for 10,000, and only counted by an earlier worker', () => {
    const many = Object.fromEntries(Array.from({ length: 10_000 }, (_, serial) => [serial, { ...ready, serial }]));
    const spec = poolSpec('ci', 6000, { flavor: 'small' });
    const standing = placement(many, spec, true);
    assert.ok(JSON.stringify(standing).length < 2000);
    const counts = (facts: object) => {
      const [item] = workOutPlan([spec], { replace: true }, { specs: [facts], rooms: {} }, 0).items;
      return [item!.delete, item!.replace, item!.going?.length, item!.goingUnlisted];
    };
    const destruction = { going: standing.going!.first };
    assert.deepEqual(counts({ preview: { changed: true, standing }, destruction }), [4000, 6000, 20, 9980]);
    const earlier = { preview: { changed: true, standing: { ...standing, going: undefined } } };
    assert.deepEqual(counts(earlier), [4000, 6000, undefined, 10_000]);
  });
});

describe('what goes with a server', () => {
  const at = (address: string, type: Address['type'] = 'fixed', network = 'net'): Address => ({
    address,
    type,
    network,
    version: address.includes(':') ? 6 : 4,
  });

  it("is not a kept port's other address, a stranger's floating IP or an imported boot volume", () => {
    const record = {
      serverId: 's',
      addresses: [at('10.0.0.1'), at('fd00::1'), at('10.1.0.1', 'fixed', 'other'), at('192.0.2.1', 'floating')],
      parts: [{ kind: 'port', id: 'p', name: '10.0.0.1' } as const],
      owns: { ids: { server: 's', volume: null } },
    };
    const { lost, kept } = destructionOfServer({ ref: 'server/web', action: 'replace' }, record, []);
    assert.deepEqual(lost, [{ ref: 'server/web', kind: 'fixedIp', name: '10.1.0.1' }]);
    assert.equal(kept!.map(({ name }) => name).join(), '10.0.0.1,fd00::1,192.0.2.1');
  });

  it('is rendered as a diff, in which text stays text', () => {
    const ref = 'server/web';
    const to = serverSpec('web', { flavor: 'small', tags: ['a\u001b[2J'] });
    const item = {
      ...({ ref, action: 'replace', create: 0, replace: 1, delete: 0, resolved: [], notes: [] } as const),
      changes: planChanges(serverSpec('web', { keyName: 'me' }), to, {}),
      ...destructionOfServer({ ref, action: 'replace' }, { serverId: 's', addresses: [at('10.0.0.1')] }, []),
    };
    assert.deepEqual(renderPlan(sanitized({ ok: true, items: [item] })), [
      'server/web  1 to replace',
      '  ~ server.flavor: tiny -> small  # needs a new machine',
      '  - server.keyName: me  # needs a new machine',
      '  + server.tags: ["a"]  # only on a new machine',
      '  -/+ replace server/web (s)',
      '      loses root disk, address 10.0.0.1',
      '',
      'Plan: 1 changed. Machines: 1 to replace.',
    ]);
  });
});
