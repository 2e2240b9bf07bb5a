import assert from 'node:assert/strict';
import fc from 'fast-check';
import { resolvePolicy } from '../../model/policy.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import { choicePicker, recordLaunchSuccess } from '../../workflows/pool/launch.js';
import { addMember, newPoolData, type PoolContext } from '../../workflows/pool/state.js';
import { takeEvenly } from '../../workflows/pool/zones.js';
import { poolSpec } from '../support/specs.js';

const SEEDED = { seed: 20_261_230, numRuns: 300 };
const ZONES = ['a', 'b', 'c', 'd'];
const SPEC = poolSpec('web', 0, { availabilityZone: { spread: ZONES } });
const anyZones = fc.array(fc.constantFrom(...ZONES), { maxLength: 30 });
const sizeOf = (zones: (string | undefined)[], zone: string) => zones.filter((each) => each === zone).length;

function poolWith(zones: string[], avoided: string[], down: string[] = []) {
  const choices = ['small', 'large'].flatMap((flavorId) =>
    ZONES.map((zone) => ({ label: `${flavorId} in ${zone}`, flavorId, zone, isDown: down.includes(zone) })),
  );
  const resolved = { choices } as unknown as ResolvedTemplate;
  const data = { ...newPoolData(), resolution: { resolved, freshUntilMs: Infinity } };
  for (const { label, zone } of choices) if (avoided.includes(zone)) data.avoided[label] = Date.now() + 60_000;
  const template = templateFingerprint(SPEC.server);
  for (const [slot, zone] of zones.entries()) addMember(data, slot, { state: 'ready', template, zone });
  const pool = { spec: SPEC, data, policy: resolvePolicy(SPEC.policy), retries: { backoff: {} } } as PoolContext;
  const pick = (count: number) => {
    const choose = choicePicker(pool, resolved);
    return Array.from({ length: count }, (_, index) => choose(zones.length + index));
  };
  return { pool, pick };
}

describe('spreading over zones', () => {
  it('takes members tier by tier, and from no zone that ends up two below another of its tier', () => {
    const check = (first: string[], second: string[], count: number) => {
      const tiers = [first, second].map((zones) => zones.map((zone) => ({ zone })));
      const all = tiers.flat();
      const taken = takeEvenly(tiers, count, all);
      assert.equal(new Set(taken).size, Math.min(count, all.length));
      assert.ok(taken.slice(0, first.length).every((item) => tiers[0].includes(item)));

      const left = all.filter((item) => !taken.includes(item));
      const zonesLeft = left.map(({ zone }) => zone);
      const lastTier = tiers[count > first.length ? 1 : 0];
      for (const gone of lastTier.filter((item) => taken.includes(item))) {
        for (const stays of lastTier.filter((item) => left.includes(item)))
          assert.ok(sizeOf(zonesLeft, stays.zone) <= sizeOf(zonesLeft, gone.zone) + 1);
      }
    };
    fc.assert(fc.property(anyZones, anyZones, fc.nat(70), check), SEEDED);
  });

  it('builds with the first flavor in the emptiest zones that work', () => {
    const check = (zones: string[], avoided: string[], down: string[], count: number) => {
      const working = ZONES.filter((zone) => !avoided.includes(zone) && !down.includes(zone));
      fc.pre(working.length > 0);
      const picked = poolWith(zones, avoided, down).pick(count);
      const after = [...zones, ...picked.map(({ zone }) => zone)];
      for (const { zone = '', flavorId } of picked) {
        assert.deepEqual([working.includes(zone), flavorId], [true, 'small']);
        for (const other of working) assert.ok(sizeOf(after, zone) <= sizeOf(after, other) + 1);
      }
    };
    fc.assert(fc.property(anyZones, fc.subarray(ZONES), fc.subarray(ZONES), fc.nat(30), check), SEEDED);
  });

  it('uses every zone again once a build works after a fault of the whole cloud', () => {
    const { pool, pick } = poolWith(['a'], ZONES);
    recordLaunchSuccess(pool, { ...pool.data.members[0], batch: pool.data.batch, choice: 'small in a' });
    assert.deepEqual(
      pick(3).map(({ zone }) => zone),
      ['b', 'c', 'd'],
    );
  });
});
