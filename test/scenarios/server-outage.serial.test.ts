import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import { BUILD_POLL, provision, readyServer, SERVER_DELETE, untilProblem } from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';

describe('servers, when Nova is stopped', () => {
  it('show CloudUnavailable, lose nothing, and go on when it is back', async () => {
    const t = await startMuster();
    const { proxy } = t.cloud;
    const running = await provision(t, serverSpec('running'));
    const poll = proxy.on(BUILD_POLL, fault.hold('before'));
    await t.muster.apply(serverSpec('building'));
    await eventually(() => poll.held === 1);

    await t.cloud.stopService('compute');
    poll.release();
    await t.muster.apply(serverSpec('new'));
    for (const name of ['running', 'building', 'new']) await untilProblem(t, name, 'CloudUnavailable');

    await t.cloud.startService('compute');
    await t.until('server/running', ({ problem }) => !problem);
    assert.equal((await readyServer(t, 'running')).id, running.id);
    await Promise.all([readyServer(t, 'building'), readyServer(t, 'new')]);
    assert.deepEqual([proxy.creates().length, proxy.count(SERVER_DELETE)], [3, 0]);
  });
});
