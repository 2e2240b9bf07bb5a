import assert from 'node:assert/strict';
import { biosSteps, objectToBios } from '../../activities/host/bios.js';
import { describeRaidDifference, objectToRaid } from '../../activities/host/raid.js';
import { hostSpec } from '../../model/schema/host.js';
import { imageFingerprint, setupFingerprint } from '../../protocol/host.js';
import { failureOf } from '../../workflows/host/causes.js';

const HOST = { kind: 'Host', name: 'h', cloud: 'c', driver: 'redfish', image: { url: 'http://i/os', checksum: 'c' } };
const withRaid = (...logicalDisks) => ({ ...HOST, raid: { logicalDisks } });
const setting = (name, value, more = {}) => ({ name, value, readOnly: false, allowedValues: [], ...more });

describe("A host's BIOS settings", () => {
  const cached = [
    setting('Cores', '16', { type: 'Integer', least: 1 }),
    setting('Turbo', 'True', { type: 'Boolean' }),
    setting('Speed', '9600', { type: 'Enumeration', allowedValues: ['9600', '115200'] }),
    setting('Untyped', '1'),
    setting('Admin', '', { type: 'Password' }),
  ];

  it("are sent only where they differ, and in the BMC's own type", () => {
    assert.deepEqual(biosSteps({ Cores: 16, Turbo: true, Speed: 9600, Untyped: true }, cached), []);
    const [{ args }] = biosSteps({ Cores: '8', Turbo: 'false', Speed: 115200, Untyped: 2 }, cached);
    assert.deepEqual(
      args.settings.map(({ value }) => value),
      [8, false, '115200', 2],
    );
  });

  it('are refused where the cache shows that the BMC would', () => {
    assert.equal(
      objectToBios({ Cores: 0, Turbo: 'maybe' }, cached),
      'Cores must be at least 1, Turbo must be true or false',
    );
    assert.equal(objectToBios({ Cores: 1.5 }, cached), 'Cores must be a whole number');
    assert.match(objectToBios({ Admin: 'x' }, cached), /^Admin is a password/);
    assert.equal(objectToBios({ Anything: 1 }, []), undefined);
  });
});

describe("A host's RAID", () => {
  const spec = withRaid({ level: 1, sizeGb: 'MAX' }, { level: '1', sizeGb: 100 });
  const node = (sizes, raid?) => ({
    raid: { volumes: sizes.map((sizeGb) => ({ level: '1', sizeGb })), updatedAt: 'today' },
    extra: { muster: { installation: 'i', owner: 'host/h', raid } },
  });

  it('matches its volumes in any order, and rounded', () => {
    for (const sizes of [
      [99, 860],
      [860, 100],
    ])
      assert.equal(describeRaidDifference(spec, node(sizes)), undefined);
    for (const sizes of [[100], [100, 100, 860], [90, 860]])
      assert.match(describeRaidDifference(spec, node(sizes)), /instead of/);
  });

  it('does not match volumes that were built for another target, or that its own has not replaced yet', () => {
    const target = setupFingerprint(spec, 'raid');
    const differs = (raid) => describeRaidDifference(spec, node([100, 860], raid)) !== undefined;
    assert.deepEqual([{ target }, { target, replaces: 'today' }, { target: 'another' }].map(differs), [
      false,
      true,
      true,
    ]);
  });

  it('is checked against the driver and the drives', () => {
    const drives = [500, 500].map((gib) => gib * 2 ** 30);
    assert.match(objectToRaid(spec, 'idrac-redfish'), /MAX needs physicalDisks/);
    assert.equal(objectToRaid(spec, 'agent'), undefined);
    assert.equal(objectToRaid(withRaid({ level: 1, sizeGb: 500 }), 'redfish', drives), undefined);
    assert.match(objectToRaid(withRaid({ level: 1, sizeGb: 501 }), 'redfish', drives), /need 1002 GiB/);
    assert.match(objectToRaid(withRaid({ level: 5, sizeGb: 1, diskCount: 3 }), 'redfish', drives), /needs 3 disks/);
  });

  it('is refused by the schema where no driver could build it', () => {
    const issueOf = (...disks) => hostSpec.safeParse(withRaid(...disks)).error?.issues[0].message;
    const root = { level: 0, sizeGb: 1, root: true };
    assert.equal(issueOf(root), undefined);
    assert.match(issueOf({ level: 10, sizeGb: 1 }), /must be one of .*1\+0/);
    assert.equal(issueOf({ level: 6, sizeGb: 1, diskCount: 3 }), 'RAID 6 needs 4 disks or more');
    assert.equal(issueOf({ level: 0, sizeGb: 1, physicalDisks: ['a'] }), 'needs controller');
    assert.equal(issueOf(root, root), 'must not have more than one root volume');
  });
});

describe("A host's setup", () => {
  it('needs no new deploy when it is only written in another way', () => {
    assert.equal(imageFingerprint({ ...HOST, bios: {}, networks: [], traits: ['CUSTOM_A'] }), imageFingerprint(HOST));
    assert.equal(
      imageFingerprint({ ...withRaid({ level: 1, sizeGb: 9 }), bios: { Cores: 8 }, networks: ['n'] }),
      imageFingerprint({ ...withRaid({ level: '1', sizeGb: 9 }), bios: { Cores: '8' }, networks: [{ network: 'n' }] }),
    );
  });

  it('has failed if Ironic reports success and the setting is not there, or if a cleaning undoes it', () => {
    const spec = { ...HOST, bios: { Cores: 8 } };
    const node = { uuid: 'u', state: 'manageable', differences: { bios: 'Cores is "16" instead of "8"' } };
    assert.equal(failureOf(spec, node, { do: 'bios', wanted: setupFingerprint(spec, 'bios') }).reason, 'BiosFailed');
    assert.equal(failureOf(spec, node, { do: 'bios', wanted: 'an earlier spec' }), undefined);
    assert.equal(failureOf(spec, { ...node, state: 'available' }, { do: 'clean' }).reason, 'BiosFailed');
  });
});
