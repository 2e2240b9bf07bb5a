// Each remedy fits its cause, and following it works.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { folderWith } from '../client/samples.js';
import { editServers, refusal, sentServer, SERVER_READS } from '../support/answers.js';
import { fault } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { deleteToNothing, idsByName, peakServers } from '../support/pools.js';
import { createOf } from '../support/server-checks.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, shareMuster, untilProblem } from '../support/suite.js';

describe('a remedy', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started));

  it("for a 403 of Nova's policy names the key, and does not call it quota", async () => {
    const spec = serverSpec('pinned', { availabilityZone: 'nova:some-host' });
    await t.muster.apply(spec);
    const { problem } = await t.until('server/pinned', (status) => status.problem);
    assert.deepEqual([problem?.reason, /server\.availabilityZone/.test(problem!.remedy)], ['Forbidden', true]);
    assert.match((await t.muster.plan(spec)).items[0].warnings![0], /names a host/);
    await deleteToNothing(t, 'server/pinned');
  });

  it('for a 403 of unified limits is that of quota', async () => {
    const text =
      'Project 1 is over a limit for [Resource class:VGPU is over limit of 1 due to current usage 1 and delta 1]';
    t.cloud.proxy.on(createOf('gpu'), refusal(403, 'forbidden', text));
    await t.muster.apply(serverSpec('gpu'));
    assert.match((await untilProblem(t, 'server/gpu', 'QuotaExceeded')).problem.remedy, /^Raise the quota/);
    await deleteToNothing(t, 'server/gpu');
  });

  const unlisted = {
    'of the community': (name) => t.cloud.addImage(name, { visibility: 'community' }, { as: 'other' }),
    hidden: (name) => t.cloud.addImage(name, { os_hidden: true }),
    async 'shared and not yet accepted'(name) {
      const id = await t.cloud.addImage(name, { visibility: 'shared' }, { as: 'other' });
      await t.cloud.session('other').call('image', 'POST', `/images/${id}/members`, { member: t.cloud.projectId });
      return id;
    },
  };
  for (const [index, [kind, add]] of Object.entries(unlisted).entries()) {
    it(`for an image that is ${kind} gives its id, which works`, async () => {
      const image = t.cloud.unique(`unlisted-${index}`);
      const id = await add(image);
      await t.muster.apply(serverSpec('borrower', { image }));
      const { problem } = await untilProblem(t, 'server/borrower', 'ImageNotFound');
      assert.equal(problem.remedy, `Its id will work: set server.image to ${id}.`);
      await applyUntilReady(t, serverSpec('borrower', { image: id }));
      await deleteToNothing(t, 'server/borrower');
    });
  }

  it('does not call an image hidden that appears between two lists', async () => {
    const nothing = fault.answer(200, { images: [] });
    const rule = t.cloud.proxy.on({ service: 'image', method: 'GET', path: '/images' }, nothing, { times: 1 });
    const [item] = (await t.muster.plan(serverSpec('overlooked'))).items;
    assert.deepEqual([rule.hits, item.problem], [1, undefined]);
  });

  it('is not needed for gzipped user data, which is sent as it is', async () => {
    const packed = gzipSync('#cloud-config\r\nhostname: packed\r\n');
    const spec = serverSpec('packed', { userData: { file: 'init.gz' } });
    const folder = await folderWith({ 'init.gz': packed, 'spec.yaml': JSON.stringify(spec) });
    const { code, stderr } = await t.cli(['apply', '-f', join(folder, 'spec.yaml')]);
    assert.equal(code, 0, stderr);
    assert.equal(sentServer(t.cloud.proxy.creates()[0]).user_data, packed.toString('base64'));
    await deleteToNothing(t, 'server/packed');
  });

  it('for a fault that the spec will always meet stops the builds, once every flavor has been tried', async () => {
    const fault = {
      code: 500,
      message: "Build of instance 1 aborted: Flavor's disk is too small for requested image.",
    };
    t.cloud.proxy.on(
      SERVER_READS,
      editServers((server) => server.status === 'ACTIVE' && Object.assign(server, { status: 'ERROR', fault })),
    );
    await t.muster.apply(serverSpec('cramped', { flavor: ['tiny', 'small'] }));
    const { problem } = await t.until('server/cramped', 'Blocked');
    assert.deepEqual([problem?.nextAttemptAt, t.cloud.proxy.creates().length], [undefined, 2]);
    assert.match(problem!.remedy, /server\.flavor or server\.bootVolume/);
    await deleteToNothing(t, 'server/cramped');
  });

  it('for too few hypervisors names the anti-affinity group, and a rollout deletes first once it may', async () => {
    await t.cloud.addServerGroup('apart', 'anti-affinity');
    const pool = (revision, policy = {}) =>
      poolSpec('spread', 1, { serverGroup: 'apart', metadata: { revision } }, policy);
    await applyUntilReady(t, pool('1'));
    const before = await idsByName(t);

    await t.muster.apply(pool('2', { backoff: { initial: '1h' } }), { replace: true });
    const { problem } = await t.until(
      'pool/spread',
      ({ phase, replicas }) => phase === 'Backoff' && !replicas?.deleting,
    );
    assert.match(problem!.fault!, /No valid host/);
    assert.match(problem!.remedy, /group "apart".*separate hypervisors.*policy\.maxUnavailable/);
    assert.deepEqual(await idsByName(t), before);

    for (const revision of ['2', '3']) {
      t.cloud.proxy.resetLog();
      await t.muster.apply(pool(revision, { backoff: { initial: '1h' }, maxUnavailable: 1 }), { replace: true });
      await t.until('pool/spread', 'Ready');
      assert.deepEqual(
        (await t.cloud.servers()).map(({ metadata }) => metadata.revision),
        [revision],
      );
      assert.equal(peakServers(t, 1).trough, 0);
    }
    await deleteToNothing(t, 'pool/spread');
  });
});
