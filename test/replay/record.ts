// Adds histories of every workflow type to those that must replay for ever: `npm run record-histories -- NAME`.
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { closeFixtures } from '../support/muster-hooks.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { idsByName } from '../support/pools.js';
import { poolSpec, QUICK, serverSpec } from '../support/specs.js';
import { listRuns } from '../support/temporal-runs.js';
import { saveHistories, type Recorded } from './store.js';

/** Short runs, so that each type continues as new, and at awkward moments too. */
const CONTINUE_EARLY = { 'limit.historyCount.suggestContinueAsNew': 70 };

async function pauseAndResume(t: TestMuster, ref: string) {
  await t.muster.pause(ref);
  await t.until(ref, ({ paused }) => paused);
  await t.muster.resume(ref);
}

async function remove(t: TestMuster, ref: string, keep = false) {
  await t.muster.delete(ref, { keep });
  await t.muster.wait(ref, { for: 'deleted' });
}

async function server(t: TestMuster) {
  const register = { ironic: { cloud: 'admin', driver: 'fake-hardware' } };
  const whole = { networks: ['lab-net'], bootVolume: { sizeGb: 1 }, floatingIp: { network: 'public' }, register };
  const spec = serverSpec('web', { ...whole, image: 'late' }, { settle: '1s' });
  await t.muster.apply(spec);
  await t.until('server/web', ({ failures }) => failures.ImageNotFound);
  await pauseAndResume(t, 'server/web');
  t.cloud.simulator!.failNextBuilds(1);
  t.cloud.proxy.on(SERVER_CREATE, fault.answer(504), { times: 1 });
  await t.cloud.addImage('late');
  await t.until('server/web', 'Ready');
  await t.temporal.workflow.getHandle('server/web').terminate();
  await t.muster.apply(spec);
  await t.until('server/web', 'Ready');
  await t.muster.apply(serverSpec('web'), { replace: true });
  await t.until('server/web', 'Ready');
  await remove(t, 'server/web', true);
}

async function pool(t: TestMuster) {
  const spec = (flavor: string) => poolSpec('ci', 3, { flavor }, { unhealthyAfter: '1s' });
  await t.cloud.setQuota({ instances: 3 });
  t.cloud.simulator!.failNextBuilds(1);
  await t.muster.apply(spec('tiny'));
  await t.until('pool/ci', ({ phase, replicas }) => phase === 'Waiting' && replicas?.ready === 2);
  await pauseAndResume(t, 'pool/ci');
  await t.cloud.setQuota({ instances: 10 });
  await t.until('pool/ci', 'Ready');
  const { 'ci-0': sick } = await idsByName(t);
  await t.cloud.setServerState(sick, 'error');
  await eventually(async () => ![sick, undefined].includes((await idsByName(t))['ci-0']));
  await t.muster.apply(spec('small'), { replace: true });
  await t.until('pool/ci', 'Ready');
  await t.muster.scale('pool/ci', 1);
  await t.until('pool/ci', 'Ready');
  await Promise.all([
    t.muster.quota('test'),
    t.muster.orphans('test'),
    t.muster.doctor('test'),
    t.muster.plan(spec('tiny')),
  ]);
  const handle = t.temporal.workflow.getHandle('pool/ci');
  await handle.cancel();
  await t.muster.wait('pool/ci', { for: 'deleted' });
}

async function host(t: TestMuster) {
  const image = { url: 'http://127.0.0.1/os.qcow2', checksum: '0'.repeat(64) };
  const base = {
    kind: 'Host',
    name: 'r1',
    cloud: 'admin',
    driver: 'fake-hardware',
    erase: true,
    image,
    policy: QUICK,
  } as const;
  const spec = { ...base, bootMac: t.cloud.uniqueMac() };
  await t.muster.apply({ ...spec, driverInfo: { lab_fail: 'deploy' } });
  await t.until('host/r1', ({ failures }) => failures.DeployFailed! >= 2);
  await pauseAndResume(t, 'host/r1');
  await t.muster.apply(spec);
  await t.until('host/r1', 'Ready');
  await t.cloud.wipeIronic();
  await eventually(async () => (await t.cloud.node('r1')).provision_state === 'active');
  await t.until('host/r1', 'Ready');
  await remove(t, 'host/r1');
}

const [recording] = process.argv.slice(2);
if (!recording)
  throw new Error('Name the recording, after the release or the change: npm run record-histories -- NAME');
try {
  const t = await startMuster({ ownTemporal: CONTINUE_EARLY });
  for (const scenario of [server, pool, host]) await scenario(t);
  const byType: Record<string, Recorded[]> = {};
  for (const { type, workflowId, runId } of await listRuns(t.temporal)) {
    const history = await t.temporal.workflow.getHandle(workflowId, runId).fetchHistory();
    (byType[type] ??= []).push({ workflowId, history });
  }
  for (const [type, runs] of Object.entries(byType)) {
    await saveHistories(recording, type, runs);
    console.log(`${type}: ${runs.length} runs`);
  }
} finally {
  await closeFixtures();
}
