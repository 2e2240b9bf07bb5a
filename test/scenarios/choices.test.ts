import assert from 'node:assert/strict';
import { editServers, sentServer, SERVER_READS } from '../support/answers.js';
import { fault } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { deleteToNothing } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, reasonsMet, shareMuster, untilProblem } from '../support/suite.js';

/** A test that had to wait for it would time out. */
const SLOW = { backoff: { initial: '1h', max: '1h' } };

describe('flavors and zones', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started));
  const sent = (key: string) => t.cloud.proxy.creates().map((create) => sentServer(create)[key]);
  const flavorsHeld = async () =>
    (await t.cloud.servers()).map(({ flavor }) => (flavor as { original_name: string }).original_name);

  it('takes the smallest flavor that meets a requirement, and what the image needs', async () => {
    await t.cloud.addImage('hungry', { min_ram: 4096 });
    await applyUntilReady(t, serverSpec('fit', { flavor: { cores: 2, ramMb: 1024 } }));
    assert.deepEqual(await flavorsHeld(), ['small']);
    await deleteToNothing(t, 'server/fit');

    const { items } = await t.muster.plan([
      serverSpec('by-image', { image: 'hungry', flavor: { cores: 1 } }),
      serverSpec('by-disk', { flavor: { diskGb: 21 } }),
      serverSpec('too-much', { flavor: { cores: 64 } }),
      serverSpec('too-small', { image: 'hungry', flavor: ['medium', 'tiny'] }),
    ]);
    assert.deepEqual(
      items.map(({ resolved, problem }) => problem?.reason ?? resolved.find(({ key }) => key === 'flavor')?.name),
      ['medium', 'large', 'FlavorNotFound', 'InvalidRequest'],
    );
    assert.match(items[3]!.problem!.message, /needs 4096 MB of RAM, and flavor tiny has 512/);
  });

  it('goes on to the next flavor without a backoff, and a pool remembers which one failed', async () => {
    await applyUntilReady(t, poolSpec('ci', 2, { flavor: ['unschedulable', 'small'] }, SLOW));
    assert.deepEqual(await flavorsHeld(), ['small', 'small']);
    assert.equal(sent('flavorRef')[0], 'unschedulable');

    t.cloud.proxy.resetLog();
    await t.muster.scale('pool/ci', 3);
    await t.until('pool/ci', ({ replicas }) => replicas?.ready === 3);
    assert.deepEqual(sent('flavorRef'), ['small']);
    await deleteToNothing(t, 'pool/ci');
  });

  it('tries each zone of a flavor before the next flavor', async () => {
    // Both clouds have one zone, so a second is added to their list, and builds in it fail.
    const { proxy } = t.cloud;
    const zones = { availabilityZoneInfo: ['nova', 'annex'].map((zoneName) => ({ zoneName })) };
    proxy.on({ service: 'compute', path: '/os-availability-zone' }, fault.answer(200, zones));
    proxy.on(
      { method: 'POST', path: '/servers', where: (request) => sentServer(request).availability_zone === 'annex' },
      {
        name: 'build where no host fits',
        async run({ request }) {
          const server = { ...sentServer(request), availability_zone: 'nova', flavorRef: 'unschedulable' };
          const reply = await t.cloud.request('test', 'compute', 'POST', '/servers', { server });
          return { status: reply.status, headers: {}, body: Buffer.from(JSON.stringify(reply.body)) };
        },
      },
    );
    const template = { flavor: ['tiny', 'small'], availabilityZone: ['annex', 'nova'] };
    await applyUntilReady(t, serverSpec('zoned', template, SLOW));

    const asked = proxy.requests({ method: 'POST', path: '/servers' }).map(sentServer);
    assert.deepEqual(
      asked.map(({ flavorRef, availability_zone }) => `${flavorRef} in ${availability_zone}`),
      ['tiny in annex', 'tiny in nova'],
    );
    assert.deepEqual(await flavorsHeld(), ['tiny']);
    await deleteToNothing(t, 'server/zoned');
  });

  it('goes on to the next choice after a build that takes too long, and backs off when none is left', async () => {
    t.cloud.proxy.on(
      SERVER_READS,
      editServers((server) => server.status === 'ACTIVE' && (server.status = 'BUILD')),
    );
    await t.muster.apply(serverSpec('slow', { flavor: ['tiny', 'small'] }, { ...SLOW, buildTimeout: '500ms' }));
    await t.until('server/slow', ({ phase, failures }) => phase === 'Backoff' && failures.BuildTimeout === 2);

    assert.deepEqual(sent('flavorRef'), ['tiny', 'small']);
    assert.deepEqual(await reasonsMet(t, 'server/slow'), ['BuildTimeout', 'BuildTimeout']);
    const { problem } = await untilProblem(t, 'server/slow', 'BuildTimeout');
    assert.ok(Date.parse(problem.nextAttemptAt!) > Date.now() + 30 * 60_000);
    await deleteToNothing(t, 'server/slow');
  });
});
