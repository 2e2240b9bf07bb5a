import assert from 'node:assert/strict';
import fc from 'fast-check';
import { formatDuration, parseDuration } from '../../model/duration.js';
import { resolvePolicy } from '../../model/policy.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { stampFromDescription, stampToDescription } from '../../protocol/stamp.js';
import { backoffDelayMs } from '../../workflows/runtime/backoff.js';

describe('backoff', () => {
  it('is jittered, grows until its cap, and never passes it', () => {
    const random = fc.double({ min: 0, max: 1, maxExcluded: true, noNaN: true });
    const { backoff } = resolvePolicy(undefined);
    const property = fc.property(fc.integer({ min: 1, max: 5000 }), random, random, (count, first, second) => {
      const [now, next] = [backoffDelayMs(backoff, count, first), backoffDelayMs(backoff, count + 1, second)];
      assert.ok(next <= 3_600_000 && (count > 6 ? now >= 2_700_000 : next > now));
    });
    fc.assert(property, { seed: 1 });
    assert.deepEqual([backoffDelayMs(backoff, 1, 0), backoffDelayMs(backoff, 1, 0.5)], [60_000, 52_500]);
  });

  it('lets the bound that is left out give way', () => {
    assert.deepEqual(resolvePolicy({ backoff: { max: '10s' } }).backoff, { initialMs: 10_000, maxMs: 10_000 });
    assert.deepEqual(resolvePolicy({ backoff: { initial: '2h' } }).backoff, { initialMs: 7_200_000, maxMs: 7_200_000 });
  });
});

describe('durations', () => {
  it('are read with their units, and written to the two largest', () => {
    assert.deepEqual(['250ms', '1.5s', '1h30m'].map(parseDuration), [250, 1500, 5_400_000]);
    assert.throws(() => parseDuration('90'), /90s/);
    assert.deepEqual([250, 1500, 59_600, 3_725_000].map(formatDuration), ['250ms', '1.5s', '1m', '1h2m']);
  });
});

describe('stamps', () => {
  const template = { image: 'lab-image', flavor: 'tiny', networks: ['lab-net'] };

  it('fit a description with the longest names', () => {
    const stamp = {
      installation: 'i'.repeat(48),
      pool: 'p'.repeat(57),
      server: 's'.repeat(63),
      attempt: 'a'.repeat(16),
    };
    assert.ok(stampToDescription(stamp).length <= 255);
    assert.deepEqual(stampFromDescription(stampToDescription(stamp)), { ...stamp, template: undefined });
    assert.equal(stampFromDescription('my own address'), undefined);
  });

  it('carry a fingerprint that never changes, as servers already bear it', () => {
    assert.equal(templateFingerprint(template), '106e2d7a6936ad55');
  });

  it('tell templates apart only by what needs a new server', () => {
    const ironic = (driverInfo: object) => ({ ...template, register: { ironic: { driver: 'ipmi', driverInfo } } });
    const spelledOut = { networks: ['lab-net'], flavor: ['tiny'], image: 'lab-image', tags: [], configDrive: false };
    assert.equal(templateFingerprint(spelledOut), templateFingerprint(template));
    assert.equal(templateFingerprint(ironic({ ipmi_port: 1 })), templateFingerprint(ironic({ ipmi_port: 2 })));
    assert.notEqual(templateFingerprint(ironic({})), templateFingerprint(template));
    assert.notEqual(templateFingerprint({ ...template, userData: 'x' }), templateFingerprint(template));
  });
});
