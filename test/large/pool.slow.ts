// Run by `npm run test:large`, on the simulator.
import assert from 'node:assert/strict';
import { ledgerQuery } from '../../protocol/ledger.js';
import { eventually } from '../support/eventually.js';
import { startMuster } from '../support/muster.js';
import { SERVER_LIST, serverNames, slotNames } from '../support/pools.js';
import { poolSpec } from '../support/specs.js';
import { listRuns } from '../support/temporal-runs.js';

const REPLICAS = 2500;
const PATIENCE = { timeoutMs: 40 * 60_000 };

it(`a pool of ${REPLICAS} with 40 kB of user data comes up and goes down, and loses no signal`, async function () {
  this.timeout(2 * PATIENCE.timeoutMs);
  const t = await startMuster({
    ownTemporal: true,
    cloud: { keepBodies: false },
    workerOptions: { auditInterval: '30s' },
  });
  const continued = async () =>
    (await listRuns(t.temporal, "WorkflowId = 'pool/big' AND ExecutionStatus = 'ContinuedAsNew'")).length;
  const began = Date.now();
  await t.muster.apply(poolSpec('big', REPLICAS, { userData: `#cloud-config\n#${'x'.repeat(40_000)}\n` }));

  // Each of these is one line in the story, and the count of ready members is made of the members' own signals.
  let retries = 0;
  for (const share of [0.2, 0.4, 0.6, 0.8]) {
    await eventually(() => t.cloud.proxy.creates().length >= share * REPLICAS, PATIENCE);
    for (let burst = 0; burst < 10; burst++, retries++) await t.muster.retry('pool/big');
  }
  const { replicas } = await t.until('pool/big', 'Ready', PATIENCE);
  const [up, runsUp] = [Date.now(), await continued()];
  const { story } = await t.muster.explain('pool/big');
  assert.equal(story.filter(({ text }) => text === 'Asked to retry.').length, retries);
  assert.equal(replicas?.ready, REPLICAS);
  assert.equal(t.cloud.proxy.creates().length, REPLICAS);
  assert.deepEqual(await serverNames(t), slotNames('big', REPLICAS));
  assert.ok(runsUp >= 3, `continued as new only ${runsUp} times`);

  await t.muster.delete('pool/big');
  await t.temporal.workflow.getHandle('pool/big').result();
  await t.cloud.assertEmpty();
  const [ledger] = await listRuns(t.temporal, "WorkflowType = 'keepLedger' AND ExecutionStatus = 'Running'");
  assert.deepEqual((await t.temporal.workflow.getHandle(ledger.workflowId).query(ledgerQuery)).holds, []);
  const runsDown = (await continued()) - runsUp;
  assert.ok(runsDown >= 1, 'did not continue as new on the way down');
  console.log(
    `up: ${(up - began) / 1000} s, ${runsUp} new runs; down: ${(Date.now() - up) / 1000} s, ${runsDown} new runs`,
  );
});

it('a steady pool of 2,000 with floating IPs costs at most 8 requests an audit', async function () {
  this.timeout(PATIENCE.timeoutMs);
  const quota = { ports: -1, floatingIps: -1 };
  const t = await startMuster({
    ownTemporal: true,
    quota,
    cloud: { keepBodies: false },
    workerOptions: { auditInterval: '30s' },
  });
  await t.muster.apply(poolSpec('big', 2000, { networks: ['lab-net'], floatingIp: { network: 'public' } }));
  await t.until('pool/big', 'Ready', PATIENCE);

  const { proxy } = t.cloud;
  const starts = () => proxy.requests({ ...SERVER_LIST, where: ({ query }) => !query.marker });
  proxy.resetLog();
  await eventually(() => starts().length >= 5, PATIENCE);
  const all = proxy.requests();
  const perAudit = [1, 2, 3].map((round) => all.slice(all.indexOf(starts()[round]), all.indexOf(starts()[round + 1])));
  console.log(perAudit.map((requests) => requests.map(({ path }) => path).join(' ')).join('\n'));
  for (const requests of perAudit) assert.ok(requests.length <= 8);
  assert.equal((await t.cloud.floatingIps()).filter(({ port_id }) => port_id).length, 2000);
});
