import assert from 'node:assert/strict';
import fc from 'fast-check';
import { derivedUuid } from '../../activities/ironic/stamp.js';
import { bootMacOf, MAC_PATTERN } from '../../model/mac-address.js';
import { hardwareFingerprint, imageFingerprint, settingsFingerprint } from '../../protocol/host.js';
import {
  decideAbandon,
  decideRemoval as stepToRemove,
  decideRollback,
  decideTowardsSpec,
  type Situation,
} from '../../workflows/host/decide.js';

const RUNS = { seed: 20_250_104, numRuns: 10_000 };
const ERASING = ['raid', 'clean', 'deploy', 'undeploy'];
const DECISIONS = [decideTowardsSpec, decideRollback, stepToRemove, decideAbandon];
const STATES = ['enroll', 'manageable', 'available', 'active', 'error', 'rescue', 'a state of the future'];
const FAILED = ['inspect failed', 'clean failed', 'deploy failed', 'adopt failed'];
const IMAGE = { url: 'https://images.example/os.qcow2', checksum: 'c' };

const oneOf = fc.constantFrom;
const flag = oneOf(undefined, true);
const mostly = (usual, ...others) => oneOf(usual, usual, usual, usual, ...others);

const specs = fc.record({
  ...{ kind: oneOf('Host'), name: oneOf('h'), cloud: oneOf('c'), driver: oneOf('ipmi') },
  erase: oneOf(undefined, false, true, true),
  image: mostly(IMAGE, undefined),
  externallyProvisioned: mostly(undefined, true),
  inspect: flag,
  raid: oneOf({ logicalDisks: [] }),
  online: oneOf(undefined, false, true),
});

const situations: fc.Arbitrary<Situation> = specs.chain((spec) => {
  const image = oneOf(undefined, undefined, imageFingerprint(spec), 'another');
  const node = fc.record({
    ...{ uuid: oneOf('u'), seen: oneOf('s'), switchingPower: oneOf(false), image },
    state: oneOf(...STATES, ...FAILED, 'manageable', 'available', 'active'),
    stamped: mostly(true, false),
    instance: mostly('ours', 'other', undefined),
    moving: mostly(false, true),
    power: oneOf('power on', 'power off'),
    inspected: mostly(true, false),
    adoptOnly: mostly(undefined, true),
    differences: oneOf(
      undefined,
      undefined,
      { bios: 'differs' },
      { raid: 'differs' },
      { raid: 'differs' },
      { bios: 'differs', raid: 'differs' },
    ),
    enrolled: flag,
    settings: mostly(settingsFingerprint(spec), undefined),
    hardware: mostly(hardwareFingerprint(spec), undefined),
    maintenance: fc.oneof(oneOf(undefined), mostly(undefined, { by: 'operator' }, { by: 'cleaning' }, { by: 'fault' })),
  });
  return fc.record({
    spec: fc.constant(spec),
    consent: fc.record({ adopt: flag, replace: flag }),
    node: fc.option(node, { nil: undefined }),
    deployed: fc.option(fc.record({ image, foreign: flag }), { nil: undefined, freq: 2 }),
  });
});

const ARRIVES = {
  verify: 'manageable',
  manage: 'manageable',
  inspect: 'manageable',
  clean: 'available',
  undeploy: 'available',
  deploy: 'active',
  adopt: 'active',
};

/** The situation after a step that worked. */
function after(situation: Situation, step): Situation {
  const { spec, node } = situation;
  const changes = { moving: false };
  if (step.do === 'enroll' || step.do === 'configure') {
    const [settings, hardware] = [settingsFingerprint(spec), hardwareFingerprint(spec)];
    const { adoptOnly, image } = step.marks;
    Object.assign(changes, {
      state: node?.state ?? 'enroll',
      stamped: true,
      instance: 'ours',
      settings,
      hardware,
      adoptOnly,
      image,
    });
  }
  if (step.do in ARRIVES) Object.assign(changes, { state: ARRIVES[step.do] });
  if (step.do === 'bios' || step.do === 'raid')
    Object.assign(changes, { differences: { ...node.differences, [step.do]: undefined } });
  if (step.do === 'inspect') Object.assign(changes, { inspected: true });
  if (step.do === 'deploy') Object.assign(changes, { image: imageFingerprint(spec) });
  if (step.do === 'power') Object.assign(changes, { power: step.on ? 'power on' : 'power off' });
  if (step.do === 'end maintenance') Object.assign(changes, { maintenance: undefined });
  return { ...situation, node: { ...node, ...changes }, deployed: step.abandons ? undefined : situation.deployed };
}

describe("A host's next step", () => {
  it("never erases without consent, nor a node that is marked adopt-only, another's, or in maintenance", () => {
    const met = new Set<string>();
    const holds = (situation: Situation) => {
      const { spec, node } = situation;
      for (const step of DECISIONS.map((decide) => decide(situation))) {
        if (!ERASING.includes(step.do)) continue;
        met.add(step.do);
        assert.ok(spec.erase === true && !spec.externallyProvisioned);
        assert.ok(node?.stamped && !node.adoptOnly && node.instance !== 'other' && !node.maintenance);
      }
    };
    fc.assert(fc.property(situations, holds), RUNS);
    assert.deepEqual(met, new Set(ERASING));
  });

  it('comes to an end, and without --replace erases nothing that is known to run, whenever Ironic forgets it', () => {
    const holds = (start: Situation, forgetsAt: number) => {
      const inUse = start.deployed !== undefined || start.node?.adoptOnly || start.node?.state === 'active';
      // The workflow remembers what it has seen running.
      let situation = inUse ? { ...start, deployed: start.deployed ?? { image: start.node?.image } } : start;
      for (let count = 0; count < 25; count++) {
        if (count === forgetsAt) situation = { ...situation, node: undefined };
        const step = decideTowardsSpec(situation);
        if (step.do === 'done' || step.do === 'stop') return;
        if (inUse && !start.consent.replace) assert.ok(![...ERASING, 'inspect', 'bios'].includes(step.do), step.do);
        situation = after(situation, step);
      }
      assert.fail('It goes round in a circle');
    };
    fc.assert(fc.property(situations, fc.nat(8), holds), RUNS);
  });

  it("sends a corrected secret during a delete that waits for the BMC, and keeps the node's marks", () => {
    const spec = { driverInfo: { ipmi_password: { secret: 'bmc' } }, erase: true, image: IMAGE };
    const node = { state: 'active', stamped: true, instance: 'ours', image: 'ours', maintenance: { by: 'fault' } };
    const situation = { spec, consent: {}, node, deployed: { image: 'ours' } } as Situation;
    assert.deepEqual(stepToRemove({ ...situation, staleSecrets: true }), { do: 'configure', marks: { image: 'ours' } });
    assert.equal(stepToRemove(situation).do, 'stop');
  });
});

describe("A host's identity", () => {
  it('takes a MAC in any usual spelling, and no other', () => {
    for (const bootMac of [
      '52:54:00:AB:cd:ef',
      '52-54-00-ab-cd-ef',
      '5254.00ab.cdef',
      '5254-00AB-CDEF',
      '525400abcdef',
    ]) {
      assert.match(bootMac, MAC_PATTERN);
      assert.equal(bootMacOf({ bootMac }), '52:54:00:ab:cd:ef');
    }
    for (const mac of ['', '52:54:00:ab:cd', '52:54:00:ab:cd:eg', '52:54:00:ab:cd:ef:01'])
      assert.doesNotMatch(mac, MAC_PATTERN);
  });

  it('keeps the ids by which nodes that are already in an Ironic are found', () => {
    assert.equal(derivedUuid('node', 'host/r1-n4'), '3285ba3c-6162-531b-8fb2-1daab40e410f');
    assert.equal(derivedUuid('instance', 'host/r1-n4'), '57be5855-3648-55a3-b99d-5d4640350608');
  });
});
