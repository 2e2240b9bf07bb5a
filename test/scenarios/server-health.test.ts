import assert from 'node:assert/strict';
import { startMuster } from '../support/muster.js';
import { afterAudits, provision, readyServer, untilProblem } from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';

describe('a server that has been Ready', () => {
  it('is Degraded while in ERROR or gone, and is built again only on retry', async () => {
    const t = await startMuster();
    const { proxy } = t.cloud;
    const { id } = await provision(t, serverSpec('web'));
    proxy.resetLog();

    await t.cloud.setServerState(id, 'error');
    await untilProblem(t, 'web', 'ServerError', 'Degraded');
    await t.muster.retry('server/web');
    await untilProblem(t, 'web', 'ServerError', 'Degraded');
    await t.cloud.setServerState(id, 'active');
    assert.equal((await readyServer(t, 'web')).id, id);
    assert.equal((await t.status('server/web')).problem, undefined);

    await t.cloud.deleteServer(id);
    const { problem } = await untilProblem(t, 'web', 'ServerGone', 'Degraded');
    assert.match(problem.remedy, /muster retry/);
    await assert.rejects(t.muster.wait('server/web'), { code: 'Blocked', nextStep: problem.remedy });
    await afterAudits(t, 2);
    assert.deepEqual(proxy.writes(), []);

    await t.muster.retry('server/web');
    assert.notEqual((await readyServer(t, 'web')).id, id);
    assert.deepEqual(await t.reserved(), {});
  });
});
