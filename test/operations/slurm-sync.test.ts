// These tests have a script in place of scontrol, so no address is dialled even if sync hands over a wrong one.
import assert from 'node:assert/strict';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { eventually } from '../support/eventually.js';
import { assertUntouched, cloudIds, lease, untilServers } from '../support/leases.js';
import { startMuster, type MusterOptions } from '../support/muster.js';
import { audits } from '../support/pools.js';
import { scalingPoolSpec } from '../support/specs.js';
import { tempFolder } from '../support/temp-folder.js';

const SCONTROL = `#!/bin/sh
case "$*" in
  'show config') printf '%s = %s\\n' ClusterName test SLURM_VERSION 24.05.4 ResumeProgram /bin/true SuspendProgram /bin/true ;;
  *'show node') /bin/cat "$PATH/nodes" ;;
  *) echo "$*" >> "$PATH/updates" ;;
esac
`;

async function start(server: object, options?: MusterOptions) {
  const t = await startMuster({ cloud: { target: 'simulator' }, ...options });
  const dir = await tempFolder();
  await writeFile(join(dir, 'scontrol'), SCONTROL, { mode: 0o755 });
  async function show(text: string) {
    await writeFile(join(dir, 'next'), text);
    await rename(join(dir, 'next'), join(dir, 'nodes'));
  }
  const setState = (state: string) => show(`NodeName=hpc-0\n   NodeAddr=hpc-0\n   State=IDLE+CLOUD+${state}\n`);
  await setState('POWERING_UP');
  const spec = scalingPoolSpec('hpc', { max: 1 }, server);
  await t.muster.apply(spec);
  await t.until('pool/hpc', 'Ready');
  const empty = options?.ownTemporal && (await t.backUp());
  const startSync = () => t.startCli(['slurm', 'sync', 'pool/hpc', '--interval', '200ms'], { env: { PATH: dir } });
  const sync = startSync();
  await sync.printed(/hpc-0 +lease/);
  const held = await lease(t, 'slurm-test-hpc-0', { pool: 'hpc', member: 'hpc-0', ttl: 0 });
  return {
    t,
    spec,
    empty,
    sync,
    startSync,
    held,
    show,
    setState,
    updates: () => readFile(join(dir, 'updates'), 'utf8'),
  };
}

describe('muster slurm sync', () => {
  it('gives Slurm no simulated address outside 127.0.0.0/8, and says why', async () => {
    const { sync, held, updates } = await start({ networks: ['lab-net'], floatingIp: { network: 'public' } });
    assert.equal(held.machines[0]?.addresses.length, 2);
    await sync.printed(/DRAIN: SimulatedAddress: .*loopback-net/);
    assert.doesNotMatch(await updates(), /NodeAddr|10\.42\.|198\.18\./);
    assert.equal((await sync.end('SIGINT')).code, 130);
  });

  it('starts while its pool is being deleted, and releases the machine when its node powers down', async () => {
    const { t, sync, startSync, setState } = await start({ networks: ['loopback-net'] });
    await sync.end('SIGKILL');
    await t.muster.delete('pool/hpc');
    await setState('POWERED_DOWN');
    await startSync().printed(/warning: pool\/hpc is deleted, or is being deleted\. Sync goes on/);
    await t.muster.wait('pool/hpc', { for: 'deleted' });
    await t.cloud.assertEmpty();
  });

  for (const lost of ['its lease', 'its latest machine']) {
    it(`keeps the machine of a busy node after a restore that has lost ${lost}`, async () => {
      const { t, spec, empty, sync, startSync, show, setState, updates } = await start(
        { networks: ['loopback-net'] },
        { ownTemporal: true },
      );
      const backup = lost === 'its lease' ? empty : await t.backUp();
      await setState('POWERED_DOWN');
      await untilServers(t, 0);
      await setState('POWERING_UP');
      await untilServers(t, 1);
      const [busy] = (await lease(t, 'slurm-test-hpc-0', { pool: 'hpc', member: 'hpc-0', ttl: 0 })).machines;
      await show(`NodeName=hpc-0\n   NodeAddr=${busy.addresses[0].address}\n   State=ALLOCATED+CLOUD\n`);
      await sync.end('SIGKILL');
      const before = await updates();

      // The steps of docs/recovery.md.
      await t.restore(backup as string);
      await t.until('server/hpc-0', ({ serverId, phase }) => serverId === busy.serverId && phase === 'Ready');
      const shown = async () => (await t.muster.get('lease/slurm-test-hpc-0')).machines[0].addresses;
      if (backup !== empty) await eventually(async () => (assert.deepEqual(await shown(), busy.addresses), true));
      await startSync().printed(/Keeping/);
      await eventually(async () => (await t.muster.get('lease/slurm-test-hpc-0')).phase === 'Ready');
      await t.muster.apply(spec);
      await audits(t, 2);
      const { phase, machines } = await t.muster.get('lease/slurm-test-hpc-0');
      assert.deepEqual([phase, machines[0].addresses, await cloudIds(t)], ['Ready', busy.addresses, [busy.serverId]]);
      assert.doesNotMatch((await updates()).slice(before.length), /NodeAddr|DOWN/);
    });
  }

  it('releases nothing while Slurm lists no node or Temporal is down, and catches up after', async () => {
    const { t, sync, held, show, setState, updates } = await start(
      { networks: ['loopback-net'] },
      { ownTemporal: true },
    );
    await eventually(async () => (await updates()).includes(`NodeAddr=${held.machines[0]?.addresses[0]?.address}`));
    await show('No nodes in the system\n');
    await sync.printed(/warning: Slurm has no cloud node hpc-0\. .*muster release lease\/slurm-test-hpc-0/);
    await assertUntouched(t, held);

    await t.killTemporal();
    await sync.printed(/error: .*Temporal/);
    const before = await updates();
    await setState('POWERED_DOWN');
    await t.restartTemporal();
    await sync.printed(/hpc-0 +release/);
    await untilServers(t, 0);
    assert.equal(await updates(), before);
  });
});
