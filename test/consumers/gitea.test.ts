import assert from 'node:assert/strict';
import { cp } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { parse } from 'yaml';
import { eventually } from '../support/eventually.js';
import { ROOT, startProcess } from '../support/muster-process.js';
import { startMuster } from '../support/muster.js';
import { deleteToNothing, serverNames } from '../support/pools.js';
import { projectWithMuster } from '../support/project.js';
import { runOneJob, startGitea } from './gitea-server.js';

const TSX = createRequire(import.meta.url).resolve('tsx');

describe('examples/ci-runners, on a real Gitea', () => {
  it('gives each job a machine of its own, with a credential for that machine only', async () => {
    const [gitea, t, cwd] = await Promise.all([
      startGitea(),
      startMuster({ workers: 0, cloud: { target: 'simulator' } }),
      projectWithMuster(),
    ]);
    await t.cloud.editClouds((clouds) => (clouds.sim = clouds.test));
    await cp(join(ROOT, 'examples', 'ci-runners'), cwd, { recursive: true });

    let mayFinish = false;
    const machines = new Map<string, { userData: string; runnerFile: string; power: AbortController }>();
    t.cloud.simulator!.watchServers({
      onBoot({ id, userData }) {
        const machine = { userData, runnerFile: parse(userData).write_files[0].content, power: new AbortController() };
        machines.set(id, machine);
        // A runner that fails shows as a job that never ends.
        runOneJob(machine.runnerFile, () => mayFinish, machine.power.signal).catch(() => undefined);
      },
      onDelete: ({ id }) => machines.get(id)?.power.abort(),
    });
    const start = () =>
      startProcess(process.execPath, ['--import', TSX, 'main.ts'], { cwd, env: { ...t.env, ...gitea.env } });
    const jobsThatAre = async (status: string) => (await gitea.jobs()).filter((job) => job.status === status);

    const first = start();
    await first.printed(/Worker started/);
    const applied = await t.cli(['apply', '-f', 'pool.yaml'], { cwd });
    assert.equal(applied.code, 0, applied.stderr);
    await gitea.push('build', ['muster', 'muster', 'muster', 'elsewhere']);
    await eventually(async () => (await jobsThatAre('in_progress')).length === 3);
    const takenBy = (await jobsThatAre('in_progress')).map((job) => job.runner_name);
    await t.until('pool/ci', ({ replicas, waitingLeases }) => replicas?.leased === 3 && !waitingLeases);
    assert.deepEqual(await serverNames(t), ['ci-0', 'ci-1', 'ci-2']);

    // Neither a crash of the program nor a delete takes a machine from under its job.
    await first.end('SIGKILL');
    const second = start();
    await second.printed(/Worker started/);
    await t.muster.delete('server/ci-0');
    await t.until('server/ci-0', ({ step }) => /Job \d+ is still running/.test(step ?? ''));
    assert.equal((await serverNames(t)).length, 3);

    mayFinish = true;
    await eventually(async () => (await jobsThatAre('completed')).length === 3);
    const done = await jobsThatAre('completed');
    assert.deepEqual(
      done.map(({ conclusion }) => conclusion),
      ['success', 'success', 'success'],
    );
    const runners = [...machines.values()].map(({ runnerFile }) => JSON.parse(runnerFile));
    assert.deepEqual(takenBy.sort(), runners.map(({ name }) => name).sort());
    assert.equal(new Set(runners.map(({ token }) => token)).size, 3);

    await eventually(async () => (await t.muster.leases()).length === 0);
    await deleteToNothing(t, 'pool/ci');
    assert.deepEqual([t.cloud.proxy.creates().length, await gitea.runners()], [3, []]);
    assert.deepEqual(
      (await jobsThatAre('queued')).map(({ labels }) => labels),
      [['elsewhere']],
    );
    assert.equal((await second.end('SIGTERM')).code, 0);

    const shared = [gitea.token, await gitea.registrationToken()];
    const records = [await t.histories(), ...[first, second].flatMap(({ output }) => Object.values(output))].join('\n');
    assert.match(records, /ci-2/);
    for (const token of [...shared, ...runners.map((runner) => runner.token)]) assert.ok(!records.includes(token));
    for (const { userData } of machines.values()) for (const token of shared) assert.ok(!userData.includes(token));
  });
});
