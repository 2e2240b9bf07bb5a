import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import type { HostSpec } from '../../model/spec.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { failing, hostSpec, operator, VERBS, verbsSent } from '../support/ironic.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { redfishMachine } from '../support/redfish.js';

const SETUP = {
  inspect: true,
  bios: { LogicalProc: 'Disabled', NumCores: '8', SerialNumber: 'LAB1' },
  raid: { logicalDisks: [{ level: 1, sizeGb: 100, root: true }] },
} as const;
const ONE_MIRROR = [{ raidLevel: '1', sizeGb: 100 }];

async function redfishHost(t: TestMuster, stem: string, fields: Partial<HostSpec> = {}) {
  const { driverInfo: login, bootMac, read } = redfishMachine(t.cloud, stem);
  await t.secrets.write('bmc', login.redfish_password);
  const driverInfo = { ...login, redfish_password: { secret: 'bmc' } };
  const spec = hostSpec(t.cloud, stem, { driver: 'redfish', driverInfo, bootMac, ...fields });
  return { spec, ref: refOf(spec), read };
}

/** The verbs, with a manual cleaning named by its first step's interface. */
function stepsSent(t: TestMuster, uuid = '') {
  const requests = t.cloud.proxy.requests(VERBS).filter(({ path }) => path.includes(uuid));
  return requests.map(({ body }) => body.clean_steps?.[0].interface ?? body.target);
}

describe('A Redfish host', () => {
  it('is inspected, set up and deployed once across a worker kill at each step', async () => {
    const t = await startMuster({ processes: true });
    const calm = await redfishHost(t, 'calm', SETUP);
    await t.muster.apply(calm.spec);
    await t.until(calm.ref, 'Ready');
    const { spec, ref, read } = await redfishHost(t, 'h', SETUP);

    // Each of these writes reaches Ironic, and its worker dies before the answer.
    const writes = { service: 'baremetal', method: 'PUT', path: /\/states\/(provision|raid)$/ } as const;
    const seen = new Set<string>();
    const hold = t.cloud.proxy.on(writes, ({ body }) => {
      const isNew = !seen.has(JSON.stringify(body));
      seen.add(JSON.stringify(body));
      return isNew ? fault.hold('after') : undefined;
    });
    await t.muster.apply(spec);
    for (const [index] of ['manage', 'inspect', 'bios', 'raid target', 'raid', 'provide', 'active'].entries()) {
      await eventually(() => hold.held === index + 1);
      await t.worker.kill();
      await t.startWorker();
    }
    const { nodeUuid } = await t.until(ref, 'Ready');
    assert.deepEqual(stepsSent(t, nodeUuid), ['manage', 'inspect', 'bios', 'raid', 'provide', 'active']);
    const { bios, volumes, boots } = await read();
    assert.deepEqual([bios.LogicalProc, bios.NumCores, volumes], ['Disabled', 8, ONE_MIRROR]);
    assert.deepEqual([boots, (await t.cloud.node(nodeUuid!)).provision_state], [(await calm.read()).boots, 'active']);
  });

  it('shows its hardware, takes a second apply without a write, and is set up again only where it differs', async () => {
    const t = await startMuster();
    const ironic = operator(t.cloud);
    const { spec, ref, read } = await redfishHost(t, 'h', {
      ...SETUP,
      resourceClass: 'gold',
      traits: ['CUSTOM_A', 'CUSTOM_B'],
    });
    await t.muster.apply(spec);
    const { nodeUuid: uuid, hardware } = await t.until(ref, 'Ready');
    const { cpus, architecture, memoryMb, diskGb, nics } = hardware!;
    assert.deepEqual([cpus, architecture, memoryMb, diskGb], [32, 'x86_64', 131072, 959]);
    assert.deepEqual([nics.length, nics[0].mac], [2, spec.bootMac]);
    assert.match((await t.cli(['get', ref])).stdout, /32 CPUs, x86_64, 128 GiB of memory, 959 GiB of disk/);
    const before = await read();
    assert.deepEqual([before.bios.NumCores, before.volumes], [8, ONE_MIRROR]);

    t.cloud.proxy.resetLog();
    assert.equal((await t.muster.apply(spec, { replace: true }))[0].outcome, 'unchanged');
    await eventually(() => t.cloud.proxy.count({ method: 'GET', path: '/nodes' }) >= 2);
    assert.deepEqual(t.cloud.proxy.writes(), []);
    await t.temporal.workflow.getHandle(ref).terminate();
    await t.muster.apply(spec);
    assert.deepEqual((await t.until(ref, 'Ready')).hardware, hardware);
    // A new workflow sends the BMC's password again, as its file may have changed.
    assert.deepEqual([t.cloud.proxy.writes().map(({ method }) => method), await read()], [['PATCH'], before]);

    await ironic.call('PUT', `/nodes/${uuid}/traits/CUSTOM_THEIRS`);
    const relabelled = { ...spec, resourceClass: 'silver', traits: ['CUSTOM_A', 'CUSTOM_C', 'CUSTOM_THEIRS'] };
    await t.muster.apply(relabelled);
    assert.match(
      (await t.until(ref, 'Ready')).warnings![0],
      /resourceClass is not applied to a deployed machine: it has gold/,
    );
    assert.deepEqual((await t.cloud.node(uuid!)).traits.sort(), ['CUSTOM_A', 'CUSTOM_C', 'CUSTOM_THEIRS']);

    for (const [index, flags] of [[], ['--hard']].entries()) {
      assert.equal((await t.cli(['reboot', ref, ...flags])).code, 0);
      await ironic.idle(uuid!);
      assert.equal((await read()).boots, before.boots + index + 1);
    }

    const striped = { ...relabelled, traits: [], raid: { logicalDisks: [{ level: '5', sizeGb: 200 }] } } as const;
    await assert.rejects(t.muster.apply(striped), /of raid.logicalDisks would erase it/);
    await assert.rejects(t.muster.apply({ ...relabelled, bios: { NumCores: 4 } }), /would erase it/);
    t.cloud.proxy.resetLog();
    await t.muster.apply(striped, { replace: true });
    assert.equal((await t.until(ref, 'Ready')).warnings, undefined);
    assert.deepEqual(stepsSent(t), ['deleted', 'manage', 'raid', 'provide', 'active']);
    assert.deepEqual((await read()).volumes, [{ raidLevel: '5', sizeGb: 200 }]);
    const { resource_class, traits } = await t.cloud.node(uuid!);
    assert.deepEqual([resource_class, traits], ['silver', ['CUSTOM_THEIRS']]);
  });

  it('fails and backs off for a setting that the BMC ignores, and for volumes that do not fit', async () => {
    const t = await startMuster();
    const policy = { backoff: { initial: '1h', max: '1h' } };
    const frozen = await redfishHost(t, 'frozen', { ...SETUP, policy });
    const huge = await redfishHost(t, 'huge', { raid: { logicalDisks: [{ level: '1', sizeGb: 5000 }] }, policy });
    await t.muster.apply([frozen.spec, huge.spec]);
    const { problem, failures, nodeUuid } = await t.until(frozen.ref, 'Backoff');
    assert.deepEqual([problem!.reason, failures], ['BiosFailed', { BiosFailed: 1 }]);
    assert.match(problem!.message, /LogicalProc is "Enabled" instead of "Disabled"/);
    assert.match(problem!.fault!, /are not updated/);
    await t.muster.retry(frozen.ref);
    await t.until(frozen.ref, (status) => status.phase === 'Backoff' && status.failures.BiosFailed === 2);
    assert.deepEqual(stepsSent(t, nodeUuid), ['manage', 'inspect', 'bios', 'bios']);

    const failed = await t.until(huge.ref, 'Backoff');
    assert.deepEqual(failed.failures, { RaidFailed: 1 });
    assert.match(failed.problem!.fault!, /failed to find matching physical disks/);
    await t.muster.apply({ ...huge.spec, raid: SETUP.raid });
    await t.until(huge.ref, 'Ready');
    assert.deepEqual((await huge.read()).volumes, ONE_MIRROR);
  });

  it('is refused a setting or a level that it lacks, before anything is erased', async () => {
    const t = await startMuster();
    const { spec, ref, read } = await redfishHost(t, 'h', { bios: { logicalproc: 'Disabled' } });
    const plain = hostSpec(t.cloud, 'plain', { raid: SETUP.raid });
    assert.match((await t.muster.plan([spec])).items[0].warnings![0], /settings of bios is checked later/);
    const misspelt = hostSpec(t.cloud, 'misspelt', { driver: 'redfsih' });
    await t.muster.apply([spec, plain, misspelt]);
    assert.equal((await t.until(refOf(misspelt), 'Blocked')).problem!.message, 'Ironic has no driver redfsih.');
    assert.match((await t.until(ref, 'Blocked')).problem!.message, /logicalproc is unknown \(it has LogicalProc\)/);
    assert.match((await t.until(refOf(plain), 'Blocked')).problem!.message, /its interface is no-raid/);

    const refusals = [
      [{ ...spec, bios: { LogicalProc: 'Off' } }, /must be one of Enabled, Disabled/],
      [
        { ...spec, bios: { NumCores: 99, SerialNumber: 'X' } },
        /NumCores must be at most 16, SerialNumber is read-only/,
      ],
      [{ ...spec, bios: undefined, raid: { logicalDisks: [{ level: 'JBOD', sizeGb: 1 }] } }, /no RAID level JBOD/],
      [{ ...plain, raid: undefined, bios: SETUP.bios }, /its interface is no-bios/],
      [{ ...spec, ...SETUP, image: undefined, erase: undefined, inspect: undefined }, /would erase its disks/],
    ] as const;
    for (const [refused, why] of refusals) {
      const { ok, items } = await t.muster.plan([refused]);
      assert.equal(ok, false);
      assert.match(items[0].problem!.message, why);
    }
    assert.deepEqual([verbsSent(t.cloud), (await read()).writes], [['manage', 'manage'], 0]);

    // A setting alone erases nothing, and so needs no consent.
    await t.muster.apply({ ...spec, bios: SETUP.bios, erase: undefined, image: undefined });
    assert.equal((await t.until(ref, 'Ready')).provisionState, 'manageable');
    assert.equal((await read()).bios.LogicalProc, 'Disabled');
    await assert.rejects(t.muster.reboot(ref), /is not deployed/);
    await t.muster.apply({ ...spec, bios: SETUP.bios, raid: SETUP.raid, erase: undefined, image: undefined });
    await t.until(ref, failing('EraseRequired'));
    assert.deepEqual((await read()).volumes, []);
  });
});
