// `npm run test:upgrade`: what each release has started, and what was written against it, works with today's build.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { freePort } from '../../common/ports.js';
import { REASONS } from '../../model/reasons.js';
import type { Settings } from '../../protocol/in-place.js';
import { eventually } from '../support/eventually.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import { cleanEnv, startCli } from '../support/muster-process.js';
import { audits, deleteToNothing, idsByName } from '../support/pools.js';
import { BUNDLE, patchedBuild } from '../support/private-build.js';
import { assertNothingRemains } from '../support/server-checks.js';
import { assertSettings } from '../support/settings.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { tempFolder } from '../support/temp-folder.js';
import { describeRun } from '../support/temporal-runs.js';
import { markUntouched } from '../support/untouched.js';
import { NO_PROXY } from '../support/webhook.js';
import { startFleet } from './fleet.js';
import { buildRelease, RELEASES } from './releases.js';

for (const { commit, recordings } of RELEASES) {
  describe(`an upgrade from ${commit}`, () => {
    let release: string;
    before('build it', async function () {
      this.timeout('10m');
      release = await buildRelease(commit);
    });
    const released = (file: string) => import(pathToFileURL(join(release, 'dist', file)).href);

    async function releasedSdk(t: TestMuster) {
      const { Muster } = await released('client/index.js');
      return closeAfterTest(await Muster.connect({ address: t.env.TEMPORAL_ADDRESS, namespace: t.namespace }));
    }

    it("sends that release's commands in their order, however events are grouped into tasks", async () => {
      // In a process of its own, as Temporal's runtime is one to a process.
      const program = fileURLToPath(new URL('interleavings.ts', import.meta.url));
      const args = ['--import=tsx', program, join(release, 'dist'), ...recordings];
      const { runs, tasks, differences } = JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
      assert.deepEqual(differences, []);
      assert.ok(tasks > 10 * runs, `Only ${tasks} tasks of ${runs} runs were compared`);
    }).timeout('10m');

    it('changes nothing in the cloud, and all work goes on, beside old workers and after them', async () => {
      const t = await startMuster({ workers: 0, quota: { gigabytes: 2 }, workerOptions: { env: NO_PROXY } });
      await t.cloud.addSystemCloud();
      const [firstOld, muster] = await Promise.all([t.startWorker({ build: release }), releasedSdk(t)]);
      const [early, late] = await Promise.all([startFleet(t, muster, 'early', 5), startFleet(t, muster, 'late', 50)]);
      const expectNoChange = async (fleets, upgrade) => {
        const states = () => Promise.all(fleets.map((fleet) => fleet.states()));
        const [before, untouched] = [await states(), await markUntouched(t)];
        await upgrade();
        await audits(t, 3);
        await eventually(async () => assert.deepEqual(await states(), before) ?? true);
        await untouched();
      };

      // Workflows stay with the worker that has them, so the first is replaced by one of each kind.
      let secondOld;
      await expectNoChange([early, late], async () => {
        [secondOld] = await Promise.all([t.startWorker({ build: release }), t.startWorker()]);
        assert.equal(await firstOld.stop(), 0);
      });
      await early.goOn();

      await expectNoChange([early, late], async () => assert.equal(await secondOld.stop(), 0));
      const refs = [...early.refs, ...late.refs];
      const runIds = () => Promise.all(refs.map(async (ref) => (await describeRun(t.temporal, ref)).runId));
      await expectNoChange([early, late], async () => {
        const former = await runIds();
        await t.muster.refresh();
        await eventually(async () => (await runIds()).every((runId) => !former.includes(runId)));
      });
      await late.goOn();

      await Promise.all(refs.map((ref) => muster.delete(ref)));
      await Promise.all(refs.map((ref) => muster.wait(ref, { for: 'deleted', timeoutMs: 120_000 })));
      await assertNothingRemains(t);
    }).timeout('10m');

    it("finds that release's servers current, and changes their settings in place", async () => {
      const t = await startMuster({ workers: 0 });
      const [old, muster] = await Promise.all([t.startWorker({ build: release }), releasedSdk(t)]);
      await Promise.all(['ssh', 'http'].map((name) => t.cloud.addSecurityGroup(name)));
      const specsWith = (settings: Settings) => {
        const template = { networks: ['lab-net'], ...settings };
        return [serverSpec('db', template), poolSpec('web', 2, template)];
      };
      const untilReady = () => Promise.all(['server/db', 'pool/web'].map((ref) => t.until(ref, 'Ready')));
      const first = { securityGroups: ['ssh'], metadata: { team: 'a', old: 'x' }, tags: ['blue'] };
      await muster.apply(specsWith(first));
      await untilReady();
      const [ids, untouched] = [await idsByName(t), await markUntouched(t)];

      assert.equal(await old.stop(), 0);
      await t.startWorker();
      await audits(t, 2);
      assert.equal((await untilReady())[1].replicas?.outdated, 0);
      const { items } = await t.muster.plan(specsWith(first), { replace: true });
      assert.deepEqual(
        items.map(({ action }) => action),
        ['none', 'none'],
      );
      await untouched();

      const second = { securityGroups: ['http'], metadata: { team: 'b' }, tags: ['green'] };
      await muster.apply(specsWith(second));
      assert.equal((await untilReady())[1].replicas?.outdated, 0);
      await assertSettings(t, second);
      assert.deepEqual(await idsByName(t), ids);
    });

    it("leaves that release's CLI working", async () => {
      const t = await startMuster({ processes: true });
      const input = JSON.stringify(poolSpec('ci', 1));
      const muster = async (command: string) => {
        const { code, stdout, stderr } = await t.cli([...command.split(' '), '--json'], { build: release, input });
        assert.equal(code, 0, `muster ${command}: ${stdout}${stderr}`);
        return JSON.parse(stdout);
      };
      assert.equal((await muster('plan -f -')).items[0].ref, 'pool/ci');
      for (const command of ['apply -f -', 'pause pool/ci', 'resume pool/ci', 'scale pool/ci 2', 'retry pool/ci']) {
        await muster(command);
      }
      await muster('wait pool/ci --for ready');
      assert.equal((await muster('get pool/ci')).replicas.ready, 2);
      assert.deepEqual(
        (await muster('get')).map(({ ref }) => ref),
        ['pool/ci'],
      );
      assert.ok((await muster('explain pool/ci')).story.length > 0);
      assert.equal((await muster('quota test')).instances.used, 2);
      assert.deepEqual((await muster('orphans test')).orphans, []);
      await muster('doctor test');
      await muster('delete pool/ci --yes');
      await assertNothingRemains(t);
    });

    it("opens that release's muster dev folder", async () => {
      const [folder, port, uiPort] = [await tempFolder(), await freePort(), await freePort()];
      const env = { ...cleanEnv(), TEMPORAL_ADDRESS: `127.0.0.1:${port}` };
      const startDev = async (build?: string) => {
        const flags = ['--simulate', '--data-dir', folder, '--port', `${port}`, '--ui-port', `${uiPort}`];
        const dev = startCli(['dev', ...flags], { build });
        await dev.printed(/Muster is running/);
        return dev;
      };
      const muster = async (command: string, options = {}) => {
        const { code, stdout, stderr } = await startCli([...command.split(' '), '--json'], { env, ...options }).ended;
        assert.equal(code, 0, `muster ${command}: ${stderr}`);
        return JSON.parse(stdout);
      };
      // An audit may have the server read at any time, which its status shows as a step.
      const statusBetweenSteps = (options = {}) =>
        eventually(async () => {
          const status = await muster('get server/ci-0', options);
          return status.step === undefined && status;
        });

      const old = await startDev(release);
      await muster('apply -f -', { build: release, input: JSON.stringify({ ...poolSpec('ci', 1), cloud: 'sim' }) });
      const before = await statusBetweenSteps({ build: release });
      assert.equal((await old.end('SIGINT')).code, 0);

      await startDev();
      const now = await statusBetweenSteps();
      // The flavor and the zone come with the first audit.
      const { createdAt, flavor, zone } = now;
      assert.deepEqual({ flavor, zone, ...now }, { ...before, image: 'lab-image', createdAt, flavor, zone });
      assert.ok(Date.parse(createdAt) < Date.now());
      await muster('scale pool/ci 2');
      assert.equal((await muster('quota sim')).instances.used, 2);
      await muster('delete pool/ci --yes');
      assert.equal((await muster('quota sim')).instances.used, 0);
    });

    it('sends each reason that the release lacks as one that it has', async () => {
      const known = Object.keys((await released('model/reasons.js')).REASONS);
      const unknown = Object.entries(REASONS).filter(([reason, { sentAs }]) => !known.includes(sentAs ?? reason));
      assert.deepEqual(unknown, []);
    });

    it('does not wedge a workflow that met an added reason on an old worker', async () => {
      const addReason = (file) => ({
        file,
        find: /\bImageNotFound: /g,
        replace: "Added: { ...failedAttempt('Mend it.'), sentAs: 'ImageNotFound' }, $&",
      });
      const raise = {
        file: 'activities/template/names.js',
        find: /(['"]image['"],\s*)['"]ImageNotFound['"],\s*['"].*?['"]/g,
        replace: "$1'Added'",
      };
      const next = await patchedBuild(raise, addReason('model/reasons.js'), addReason(BUNDLE));
      // As when a new worker runs the activity, and an old one the workflow.
      const mixed = await patchedBuild(raise, addReason('model/reasons.js'));
      await copyFile(join(release, 'dist', BUNDLE), join(mixed, 'dist', BUNDLE));

      const t = await startMuster({ processes: true, workerOptions: { build: mixed } });
      await t.muster.apply(serverSpec('web', { image: 'late' }, { backoff: { initial: '1h' } }));
      await t.until('server/web', ({ problem }) => problem);
      await t.worker.stop();
      await t.startWorker({ build: next });
      const { problem } = await t.until('server/web', 'Backoff');
      assert.deepEqual([problem?.reason, problem?.remedy], ['Added', 'Mend it.']);

      await t.cloud.addImage('late');
      await t.muster.retry('server/web');
      await t.until('server/web', 'Ready');
      await deleteToNothing(t, 'server/web');
    });
  });
}
