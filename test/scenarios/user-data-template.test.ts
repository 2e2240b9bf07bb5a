import assert from 'node:assert/strict';
import { lease } from '../support/leases.js';
import { startMuster } from '../support/muster.js';
import { scalingPoolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, untilProblem } from '../support/suite.js';

const SECRET = 'planted-$&-${muster.name}-token';
const TEMPLATE =
  'host ${muster.name}, ${muster.index} of ${muster.pool} in ${muster.zone}: ${muster.secret.join} ${HOME} $muster.name\n';

describe('a template of user data', () => {
  it('is filled in for each machine, and its secret reaches no history, status or log', async () => {
    const t = await startMuster();
    const userDataOf = async (id: string) =>
      Buffer.from(`${(await t.cloud.server(id))['OS-EXT-SRV-ATTR:user_data']}`, 'base64').toString();
    await applyUntilReady(
      t,
      scalingPoolSpec('ci', { max: 2 }, { userData: { template: TEMPLATE }, availabilityZone: 'nova' }),
    );
    await lease(t, 'job', { pool: 'ci', count: 2, detach: true });
    await untilProblem(t, 'pool/ci', 'SecretMissing');
    assert.deepEqual(t.cloud.proxy.creates(), []);

    await t.secrets.write('join', `${SECRET}\n`);
    const { machines } = await lease(t, 'job', { pool: 'ci', count: 2 });
    const filled = await Promise.all(machines.map(({ serverId }) => userDataOf(serverId)));
    assert.deepEqual(
      filled,
      [0, 1].map((slot) => `host ci-${slot}, ${slot} of ci in nova: ${SECRET} \${HOME} $muster.name\n`),
    );

    const plain = await applyUntilReady(t, serverSpec('plain', { userData: TEMPLATE }));
    assert.equal(await userDataOf(plain.serverId!), TEMPLATE);
    const alone = await applyUntilReady(
      t,
      serverSpec('db-1', { userData: { template: '${muster.name}[${muster.pool}${muster.index}]' } }),
    );
    assert.equal(await userDataOf(alone.serverId!), 'db-1[]');

    const stored = [await t.histories(), ...t.logs(), JSON.stringify(await t.muster.explain('pool/ci'))].join('\n');
    assert.ok(stored.includes('muster.secret.join'));
    for (const text of [SECRET, ...filled.map((each) => Buffer.from(each).toString('base64'))])
      assert.ok(!stored.includes(text));
  });

  it('is refused before any create if it is too large once it is filled in', async () => {
    const t = await startMuster();
    await t.secrets.write('big', 'x'.repeat(30_000));
    await t.muster.apply(serverSpec('web', { userData: { template: '${muster.secret.big}${muster.secret.big}' } }));
    assert.match((await untilProblem(t, 'server/web', 'InvalidRequest')).problem.message, /over the 49149 bytes/);
    assert.deepEqual(t.cloud.proxy.creates(), []);
  });
});
