// Answers that OpenStack's source allows, but that neither the lab nor the simulator gives unasked.
import assert from 'node:assert/strict';
import {
  ADDRESS_CREATE,
  editServers,
  neutronRefusal,
  refusal,
  SERVER_READS,
  VOLUME_CREATE,
} from '../support/answers.js';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { deleteToNothing, SERVER_DELETE } from '../support/pools.js';
import { serverSpec } from '../support/specs.js';
import { applyUntilReady, reasonsMet, shareMuster, untilProblem } from '../support/suite.js';

const BACKED = { bootVolume: { sizeGb: 1 } };
const FLOATING = { networks: ['lab-net'], floatingIp: { network: 'public' } };
const ONCE = { maxAttempts: 1 };
const VOLUME_DELETE = { service: 'volume', method: 'DELETE' } as const;

describe('a stranger cloud', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), { cloud: { target: 'simulator' } });

  it('is left alone for as long as it asks when it throttles, a read or a create', async () => {
    const { proxy } = t.cloud;
    const wait = { 'retry-after': '600' };
    const throttles = [
      [{ service: 'image', path: '/images' }, fault.answer(429, undefined, wait)],
      [SERVER_CREATE, refusal(413, 'overLimit', 'This request was rate-limited.', wait)],
    ] as const;
    for (const [match, answer] of throttles) {
      const rule = proxy.on(match, answer);
      await t.muster.apply(serverSpec('eager'));
      const { problem } = await untilProblem(t, 'server/eager', 'CloudUnavailable');
      assert.ok(Date.parse(problem.nextAttemptAt!) - proxy.requests(match).at(-1)!.receivedAt >= 600_000);
      assert.equal(rule.hits, 1);
      rule.remove();
      await deleteToNothing(t, 'server/eager');
    }
  });

  const refusals = [
    {
      what: "a gateway's 413 for a large body",
      on: SERVER_CREATE,
      answer: fault.answer(413),
      gives: /^InvalidRequest/,
    },
    {
      what: "Nova's 403 that is not about quota",
      on: SERVER_CREATE,
      answer: refusal(403, 'forbidden', 'Only volume-backed servers are allowed for flavors with zero disk.'),
      gives: /^Forbidden: Add server\.bootVolume/,
    },
    {
      what: "Cinder's 413 for quota, whose Retry-After is 0",
      on: VOLUME_CREATE,
      answer: refusal(413, 'overLimit', 'VolumeLimitExceeded', { 'retry-after': '0' }),
      gives: /^QuotaExceeded/,
    },
    {
      what: "Neutron's 409 for quota",
      on: ADDRESS_CREATE,
      answer: neutronRefusal(409, 'OverQuota', "Quota exceeded for resources: ['floatingip']."),
      gives: /^QuotaExceeded/,
    },
    {
      what: "Neutron's 409 for an external network that is full",
      on: ADDRESS_CREATE,
      answer: neutronRefusal(409, 'IpAddressGenerationFailure', 'No more IP addresses available on network.'),
      gives: /^AddressFailed.*no free address/,
    },
  ];
  for (const { what, on, answer, gives } of refusals) {
    it(`has all undone, with the right reason and remedy, after ${what}`, async () => {
      t.cloud.proxy.on(on, answer);
      await t.muster.apply(serverSpec('refused', on === ADDRESS_CREATE ? FLOATING : BACKED, ONCE));
      const { problem } = await t.until('server/refused', 'Failed');
      assert.match(`${problem?.reason}: ${problem?.remedy}`, gives);
      await t.cloud.assertEmpty();
      await deleteToNothing(t, 'server/refused');
    });
  }

  it('has a volume waited for while it downloads, and deleted when it ends in error', async () => {
    const statuses = ['downloading'];
    const shown = fault.transform<{ volume: { status: string } }>(({ volume }) => {
      if (volume.status === 'available') volume.status = statuses.shift() ?? 'error';
    });
    t.cloud.proxy.on({ service: 'volume', method: 'GET', path: /^\/volumes\/(?!detail)/ }, shown);
    await t.muster.apply(serverSpec('unfilled', BACKED, ONCE));
    assert.match((await t.until('server/unfilled', 'Failed')).problem!.message, /was not made: it is error/);
    assert.deepEqual([t.cloud.proxy.creates(), await t.cloud.volumes()], [[], []]);
    await deleteToNothing(t, 'server/unfilled');
  });

  it('names a volume that Cinder will not delete, but not one that was deleted a moment before', async () => {
    const { proxy } = t.cloud;
    proxy.on(SERVER_CREATE, refusal(403, 'forbidden', 'Quota exceeded for cores'));
    const snapshots = proxy.on(VOLUME_DELETE, refusal(400, 'badRequest', 'Invalid volume: must not have snapshots'));
    await t.muster.apply(serverSpec('copied', BACKED, ONCE));
    const { phase, problem, volumeId } = await untilProblem(t, 'server/copied', 'DeleteStuck');
    assert.equal(phase, 'Blocked');
    assert.match(`${problem.message} ${problem.remedy}`, new RegExp(`${volumeId}.*snapshots`));

    proxy.on(VOLUME_DELETE, fault.forwardTwice());
    snapshots.remove();
    await t.until('server/copied', 'Failed');
    assert.deepEqual(await reasonsMet(t, 'server/copied'), ['QuotaExceeded', 'DeleteStuck']);
    await deleteToNothing(t, 'server/copied');
  });

  it('has a soft-deleted server reclaimed only to get its boot volume back', async () => {
    const { proxy } = t.cloud;
    const [plain, backed] = await Promise.all([
      applyUntilReady(t, serverSpec('plain')),
      applyUntilReady(t, serverSpec('backed', BACKED)),
    ]);
    const isSoftDeleted = (id: string) => proxy.count({ ...SERVER_DELETE, path: `/servers/${id}` }) > 0;
    proxy.on(SERVER_DELETE, fault.answer(204, ''));
    proxy.on(
      SERVER_READS,
      editServers((server) => isSoftDeleted(server.id) && (server.status = 'SOFT_DELETED')),
    );
    const action = { method: 'POST', path: /\/action$/ };
    proxy.on(action, fault.answer(202, ''));
    await Promise.all(['server/plain', 'server/backed'].map((ref) => t.muster.delete(ref)));
    await t.muster.wait('server/plain', { for: 'deleted' });
    await eventually(() => proxy.count(action) > 0);

    assert.deepEqual(
      proxy.requests(action).map(({ path, body }) => [path, body]),
      [[`/servers/${backed.serverId}/action`, { forceDelete: null }]],
    );
    await Promise.all([plain, backed].map(({ serverId }) => t.cloud.deleteServer(serverId!)));
    await deleteToNothing(t, 'server/backed');
  });
});
