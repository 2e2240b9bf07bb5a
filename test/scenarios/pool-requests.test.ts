import assert from 'node:assert/strict';
import type { Server } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import { idsByName, SERVER_DELETE, SERVER_LIST } from '../support/pools.js';
import { BUILD_POLL } from '../support/server-checks.js';
import { poolSpec } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';

const READ_BY_ID = { service: 'compute', method: 'GET', path: /^\/servers\/[0-9a-f-]{36}$/ } as const;
const MEMBERS = 12;

describe("a pool's requests", () => {
  it('are shared by its members, and still show which of them has lost its stamp', async () => {
    const t = await startMuster({ bootMs: 4000, workerOptions: { auditInterval: '1h' } });
    const { proxy } = t.cloud;
    // Nova leaves out a server that still waits for its turn on a host.
    const withoutQueued = fault.transform<{ servers: Server[] }>((list) => {
      list.servers = list.servers.filter(({ status }) => status !== 'BUILD');
    });
    proxy.on(BUILD_POLL, withoutQueued);
    await applyUntilReady(t, poolSpec('ci', MEMBERS));
    assert.ok(proxy.count(READ_BY_ID) < MEMBERS, `${proxy.count(READ_BY_ID)} reads by id`);

    const { 'ci-5': taken } = await idsByName(t);
    await t.cloud.session('test').remove('compute', `/servers/${taken}/metadata/muster:installation`);
    await t.muster.delete('pool/ci');
    const { kept } = await t.muster.wait('pool/ci', { for: 'deleted' });
    assert.deepEqual([kept?.map(({ id }) => id), await idsByName(t)], [[taken], { 'ci-5': taken }]);
    assert.equal(proxy.count(SERVER_DELETE), MEMBERS - 1);
  });

  it('begin a delete before the list that most members share has come', async () => {
    const t = await startMuster({ workerOptions: { auditInterval: '1h' } });
    await applyUntilReady(t, poolSpec('ci', 20));
    const list = t.cloud.proxy.on(SERVER_LIST, fault.hold('before'));
    await t.muster.delete('pool/ci');
    await eventually(() => list.hits > 0 && t.cloud.proxy.count(SERVER_DELETE) >= 3);
    list.release();
    await t.muster.wait('pool/ci', { for: 'deleted' });
    assert.equal(t.cloud.proxy.count(SERVER_DELETE), 20);
    await t.cloud.assertEmpty();
  });
});
