import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ScalingPoolSpec } from '../../client/index.js';
import { eventually } from '../support/eventually.js';
import { cloudIds, lease, release, untilLeaseProblem, untilServers } from '../support/leases.js';
import { startMuster, type MusterOptions, type TestMuster } from '../support/muster.js';
import { serverNames } from '../support/pools.js';
import { scalingPoolSpec } from '../support/specs.js';
import { tempFolder } from '../support/temp-folder.js';
import { startSlurm, type Slurm } from './slurm-cluster.js';

const POOL = 'pool/hpc';
const OFF = /State=IDLE\+CLOUD\+POWERED_DOWN(\+NOT_RESPONDING)? /;
const UP = /State=IDLE\+CLOUD /;

const hpc = (idleTimeout: string, server = {}, policy = {}, max = 3) =>
  scalingPoolSpec('hpc', { max, idleTimeout }, { networks: ['loopback-net'], ...server }, policy);

describe('Slurm', () => {
  let t: TestMuster;
  let slurm: Slurm;

  async function startTestMuster(options?: MusterOptions) {
    t = await startMuster({ cloud: { target: 'simulator' }, ...options });
  }

  async function startCluster(spec: ScalingPoolSpec, ...flags: string[]) {
    await t.muster.apply(spec);
    const { code, stdout, stderr } = await t.cli(['slurm', 'config', POOL, ...flags]);
    assert.equal(code, 0, stderr);
    slurm = await startSlurm(t.cloud.simulator!, stdout);
  }

  async function startSync() {
    const sync = t.startCli(['slurm', 'sync', POOL, '--interval', '300ms'], { env: slurm.env });
    await sync.printed(/Keeping/);
    return sync;
  }

  const syncOnce = (env = {}, ref = POOL) =>
    t.cli(['slurm', 'sync', ref, '--once', '--json'], { env: { ...slurm.env, ...env } });
  const srun = (...args: string[]) => slurm.spawn('srun', ['--partition=hpc', ...args]);
  const reasons = () => slurm.run('sinfo', '-R', '--noheader', '--format=%N %E');

  async function assertRuns(job: ReturnType<typeof srun>, nodes: string[]) {
    const { code, stdout, stderr } = await job.ended;
    assert.equal(code, 0, stderr);
    assert.deepEqual(stdout.trim().split('\n').sort(), nodes);
  }

  /** A job that runs until it is told to end, or until the cluster's folder is gone. */
  function longJob(node: string) {
    const flag = join(slurm.dir, `end-${node}`);
    const script = 'echo "$SLURMD_NODENAME"; while [ -d "$1" ] && [ ! -e "$2" ]; do sleep 0.1; done';
    const job = srun('--nodelist', node, 'sh', '-c', script, 'sh', slurm.dir, flag);
    return {
      started: () => job.printed(new RegExp(`^${node}$`, 'm')),
      finish: () => (writeFileSync(flag, ''), assertRuns(job, [node])),
    };
  }

  /** As an admin would, to save the wait for SuspendTimeout. */
  async function endPowerDown(node: string) {
    await slurm.until(node, /POWER(ING|ED)_DOWN/);
    // This fails if the wait is over already.
    await slurm.spawn('scontrol', ['update', `NodeName=${node}`, 'State=RESUME']).ended;
    await slurm.until(node, OFF);
  }

  it('runs srun -N3 on three new machines, which then go even from a pool that reuses', async () => {
    await startTestMuster();
    await startCluster(hpc('2s', {}, { reuse: true }));
    const [sync] = await Promise.all([startSync(), startSync()]);
    assert.deepEqual(await serverNames(t), []);

    await assertRuns(srun('-N3', 'printenv', 'SLURMD_NODENAME'), ['hpc-0', 'hpc-1', 'hpc-2']);
    await untilServers(t, 0);
    assert.equal(t.cloud.simulator!.stats().serversCreated, 3);
    await eventually(async () => (await t.muster.leases()).length === 0);

    await endPowerDown('hpc-0');
    await assertRuns(srun('--nodelist=hpc-0', 'printenv', 'SLURMD_NODENAME'), ['hpc-0']);
    assert.equal(slurm.booted.length, 4);
    const { code, stderr } = await sync.end('SIGTERM');
    assert.equal(code, 0);
    // On a starved machine slurmctld can be too slow for one call, which the next pass makes up for.
    assert.doesNotMatch(stderr.replace(/^.*Socket timed out.*$/gm, ''), /error|warning/);
  });

  it("shows a missing image and a failed build in the cloud's words, and runs jobs once they are mended", async () => {
    await startTestMuster();
    const image = await t.cloud.addImage('node');
    await startCluster(hpc('1h', { image: 'node' }));
    await startSync();

    await t.cloud.deleteImage(image);
    const givenUp = srun('--nodelist=hpc-0', 'true');
    await eventually(async () => (assert.match(await reasons(), /^hpc-0 ImageNotFound: .*"node"/), true));
    await givenUp.end('SIGTERM');
    await t.cloud.addImage('node');
    await assertRuns(srun('--nodelist=hpc-1', 'printenv', 'SLURMD_NODENAME'), ['hpc-1']);
    await eventually(async () => (assert.equal(await reasons(), ''), true));
    await endPowerDown('hpc-0');

    t.cloud.simulator!.failNextBuilds(1000, 'No valid host: "$(x)"\n   State=DOWN \u001b[2J;é');
    const waiting = srun('--nodelist=hpc-0', 'printenv', 'SLURMD_NODENAME');
    const words = /^hpc-0 BuildFailed: .*No valid host: "\$\(x\)" State=DOWN .*;é/;
    await eventually(async () => (assert.match(await reasons(), words), true));
    t.cloud.simulator!.failNextBuilds(0);
    await assertRuns(waiting, ['hpc-0']);
    await eventually(async () => (assert.equal(await reasons(), ''), true));
  });

  it('kills no job while sync or slurmctld is stopped, and catches up', async () => {
    await startTestMuster();
    await startCluster(hpc('1h', {}, {}, 4));
    let sync = await startSync();
    const job = longJob('hpc-0');
    await slurm.update('hpc-[1-2]', 'State=POWER_UP');
    await Promise.all([job.started(), slurm.until('hpc-1', UP), slurm.until('hpc-2', UP)]);
    for (const { name, addresses } of slurm.booted) await slurm.until(name, new RegExp(`NodeAddr=${addresses[0]} `));
    const [busy, , recycled] = slurm.booted.toSorted((a, b) => a.name.localeCompare(b.name));

    await sync.end('SIGKILL');
    assert.equal((await t.muster.get('lease/slurm-test-hpc-0')).expiresAt, undefined);
    await slurm.update('hpc-3', 'State=DRAIN', 'Reason=bad rack', 'Comment=ticket 7');
    await slurm.update('hpc-[1-2]', 'State=POWER_DOWN');
    await endPowerDown('hpc-2');
    const next = srun('--nodelist=hpc-2', 'printenv', 'SLURMD_NODENAME');
    await slurm.until('hpc-2', /POWERING_UP/);

    sync = await startSync();
    await assertRuns(next, ['hpc-2']);
    await eventually(async () => (assert.deepEqual(await serverNames(t), ['hpc-0', 'hpc-2']), true));
    const ids = await cloudIds(t);
    assert.ok(ids.includes(busy!.id) && !ids.includes(recycled!.id));
    await slurm.until('hpc-3', /DRAIN[^]*Reason=bad rack [^]*Comment=ticket 7$/);

    const uids = async () => (await t.muster.leases()).map(({ uid, ended }) => [uid, ended]);
    const held = await eventually(async () => (await uids()).length === 2 && uids());
    await slurm.stopController();
    await sync.printed(/error: scontrol failed: .*Unable to contact/);
    await slurm.startController();
    await sync.printed(/In step again/);
    await job.finish();
    assert.deepEqual([await cloudIds(t), await uids()], [ids, held]);
  });

  it('replaces the machine of a node that was undrained, and powered down and up, between two passes', async () => {
    await startTestMuster();
    await startCluster(hpc('1h'));
    const sync = await startSync();
    await assertRuns(srun('--nodelist=hpc-0', 'printenv', 'SLURMD_NODENAME'), ['hpc-0']);
    await sync.end('SIGKILL');

    await slurm.update('hpc-0', 'State=POWER_DOWN_ASAP', 'Reason=maintenance');
    await slurm.until('hpc-0', /POWERING_DOWN/);
    await slurm.update('hpc-0', 'State=UNDRAIN');
    await endPowerDown('hpc-0');
    const next = srun('--nodelist=hpc-0', 'printenv', 'SLURMD_NODENAME');
    await slurm.until('hpc-0', /POWERING_UP[^]*BootTime=None/);

    await startSync();
    await eventually(() => slurm.booted.length > 1);
    await assertRuns(next, ['hpc-0']);
    assert.deepEqual(await cloudIds(t), [slurm.booted[1]!.id]);
  });

  it('brings back a node that timed out while sync was stopped', async () => {
    await startTestMuster();
    await startCluster(hpc('1h'), '--resume-timeout=1s');
    await slurm.update('hpc-0', 'State=POWER_UP');
    await slurm.until('hpc-0', /State=DOWN[^]*Reason=ResumeTimeout reached/);
    assert.equal((await syncOnce()).code, 0);
    assert.match(await slurm.run('scontrol', 'show', 'node', 'hpc-0'), OFF);
    assert.equal(t.cloud.simulator!.stats().serversCreated, 0);
  });

  it('shows a wait for quota, and starts the job if its slurmd registers while sync is stopped', async () => {
    await startTestMuster({ quota: { instances: 1 } });
    const stranger = await t.cloud.createServer('stranger');
    await startCluster(hpc('1h'));
    const job = srun('--nodelist=hpc-0', 'printenv', 'SLURMD_NODENAME');
    await slurm.until('hpc-0', /POWERING_UP/);
    const { code, stdout } = await syncOnce();
    const changes = [{ node: 'hpc-0', action: 'lease', detail: 'lease/slurm-test-hpc-0' }];
    assert.deepEqual([code, JSON.parse(stdout)], [0, { ref: POOL, changes, warnings: [], errors: [] }]);

    await untilLeaseProblem(t, 'lease/slurm-test-hpc-0', 'QuotaExceeded');
    await eventually(async () => (await syncOnce()).stdout.includes('QuotaExceeded'));
    await slurm.until('hpc-0', /Comment=QuotaExceeded: .*instances/);
    assert.equal(await reasons(), '');
    await t.cloud.deleteServer(stranger.id);
    await assertRuns(job, ['hpc-0']);
    await eventually(async () => (await syncOnce()).stdout.includes('"address"'));
    assert.doesNotMatch(await slurm.run('scontrol', 'show', 'node', 'hpc-0'), /Comment=/);
  });

  it("gives up a dead machine, lets a job finish before a rollout, and keeps off another holder's machine", async () => {
    await startTestMuster();
    await startCluster(hpc('1h'));
    const sync = await startSync();
    const [doomed, outdated] = [longJob('hpc-0'), longJob('hpc-1')];
    const other = await lease(t, 'debug', { pool: 'hpc', member: 'hpc-2' });
    await Promise.all([doomed.started(), outdated.started()]);
    await slurm.until('hpc-2', /DRAIN[^]*Reason=MemberLeased: .*lease\/debug/);

    // A slurmd can be quicker than its lease, and a server that goes before the grant is only a failed build.
    await Promise.all(['hpc-0', 'hpc-1'].map((node) => t.until(`lease/slurm-test-${node}`, 'Ready')));
    await t.cloud.deleteServer(slurm.booted.find(({ name }) => name === 'hpc-0')!.id);
    await sync.printed(/hpc-0 +state +DOWN: ServerGone/);
    await slurm.until('hpc-0', /POWER(ING|ED)_DOWN/);
    assert.equal(await slurm.run('squeue', '--noheader', '--format=%N'), 'hpc-1');

    await t.muster.apply(hpc('1h', { metadata: { version: '2' } }), { replace: true });
    await slurm.until('hpc-1', /DRAIN[^]*Reason=Outdated: The rollout/);
    await outdated.finish();
    await eventually(async () => (assert.deepEqual(await cloudIds(t), [other.machines[0]!.serverId]), true));
    await release(t, other.ref);
    await t.until(POOL, 'Ready');
    await eventually(async () => (assert.equal(await reasons(), ''), true));
    await slurm.until('hpc-0', OFF);
  });

  it('names bad input at the start, and makes no server', async () => {
    await startTestMuster();
    await startCluster(hpc('1h'));
    await slurm.update('hpc-0', 'State=POWER_UP');
    await slurm.until('hpc-0', /POWERING_UP/);
    async function assertFails(run: ReturnType<typeof syncOnce>, exitCode: number, message: RegExp) {
      const { code, stdout, stderr } = await run;
      assert.deepEqual([code, stdout], [exitCode, ''], stderr);
      assert.match(stderr, message);
    }
    const asNobody = await tempFolder();
    const script = '#!/bin/sh\nexec /usr/bin/setpriv --reuid=65534 /usr/bin/scontrol "$@"\n';
    writeFileSync(join(asNobody, 'scontrol'), script, { mode: 0o755 });
    await t.muster.apply([
      { ...hpc('1h'), name: 'gpu' },
      { ...hpc('1h'), name: 'warm', scaling: { max: 1, spare: 1 }, server: { ...hpc('1h').server, image: 'none' } },
    ]);

    await Promise.all([
      assertFails(syncOnce({}, 'pool/hcp'), 1, /pool\/hcp/),
      assertFails(syncOnce({}, 'pool/gpu'), 2, /Slurm has no node of pool\/gpu[^]*muster slurm config pool\/gpu/),
      assertFails(syncOnce({}, 'pool/warm'), 2, /ahead of demand[^]*no min and no spare/),
      assertFails(syncOnce({ PATH: slurm.dir }), 1, /no scontrol on PATH/),
      assertFails(syncOnce({ PATH: asNobody }), 2, /may not update Slurm's nodes[^]*SlurmUser/),
    ]);
    await t.muster.apply(hpc('1h', {}, {}, 2));
    await assertFails(syncOnce(), 2, /not in pool\/hpc, whose members are hpc-0 to hpc-1: hpc-2\./);
    assert.deepEqual(await t.muster.leases(), []);
    assert.equal(t.cloud.simulator!.stats().serversCreated, 0);
  });
});
