import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import {
  assertNothingRemains,
  createOf,
  provision,
  readyServer,
  remove,
  SERVER_DELETE,
  untilProblem,
} from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';

const terminate = (t, name) => t.temporal.workflow.getHandle(`server/${name}`).terminate();

describe("a server's owner", () => {
  it('picks it up after a termination, also with the create still in flight', async () => {
    const t = await startMuster();
    const { proxy } = t.cloud;
    const { id } = await provision(t, serverSpec('web'));
    await terminate(t, 'web');
    await assert.rejects(t.muster.get('server/web'), { code: 'Terminated' });
    assert.equal((await provision(t, serverSpec('web'))).id, id);

    await terminate(t, 'web');
    await t.muster.apply(serverSpec('web', { flavor: 'small' }));
    await untilProblem(t, 'web', 'ReplaceRequired', 'Blocked');
    assert.equal((await provision(t, serverSpec('web'))).id, id);

    const create = proxy.on(createOf('late'), fault.hold('before'), { times: 1 });
    await t.muster.apply(serverSpec('late'));
    await eventually(() => create.held === 1);
    await terminate(t, 'late');
    await t.muster.apply(serverSpec('late'));
    await t.until('server/late', ({ step }) => /terminated run/.test(step));
    create.release();
    await readyServer(t, 'late');
    assert.deepEqual([proxy.creates().length, proxy.count(SERVER_DELETE)], [2, 0]);
    assert.deepEqual(await t.reserved(), {});

    // A run that has never reached the cloud must not take what it cannot see for gone.
    await terminate(t, 'web');
    const restore = await t.cloud.editClouds((clouds) => delete clouds.test);
    await t.muster.apply(serverSpec('web'));
    await t.muster.delete('server/web');
    await t.until('server/web', ({ deleting, problem }) => deleting && problem?.reason === 'CloudNotConfigured');
    await restore();
    await Promise.all([t.until('server/web', 'Deleted'), remove(t, 'late')]);
    await assertNothingRemains(t);
  });

  it("takes another installation's only with --adopt, after which that one leaves it alone", async () => {
    const first = await startMuster();
    const { proxy } = first.cloud;
    const [{ id, metadata }, second] = await Promise.all([
      provision(first, serverSpec('web')),
      first.secondInstallation(),
    ]);
    proxy.resetLog();

    await second.muster.apply(serverSpec('web'));
    const { problem } = await untilProblem(second, 'web', 'ForeignOwner', 'Blocked');
    assert.ok(problem.message.includes(id) && problem.message.includes(metadata['muster:installation']));
    assert.match(problem.remedy, /--adopt/);
    await remove(second, 'web');
    assert.deepEqual(proxy.writes(), []);

    const adopted = await provision(second, serverSpec('web'), { adopt: true });
    assert.equal(adopted.id, id);
    assert.notEqual(adopted.metadata['muster:installation'], metadata['muster:installation']);

    await untilProblem(first, 'web', 'ForeignOwner', 'Blocked');
    assert.equal((await remove(first, 'web')).kept[0].id, id);
    assert.deepEqual([proxy.creates().length, proxy.count(SERVER_DELETE)], [0, 0]);
    await remove(second, 'web');
    await first.cloud.assertEmpty();
  });

  it("shows a locked one as DeleteStuck, gives one up with --keep, and never touches a stranger's", async () => {
    const t = await startMuster();
    const stranger = await t.cloud.createServer('locked');
    await t.muster.apply([serverSpec('locked'), serverSpec('kept', { metadata: { team: 'ci' } })]);
    const [{ serverId }, kept] = await Promise.all([t.until('server/locked', 'Ready'), readyServer(t, 'kept')]);

    await t.cloud.serverAction(serverId, { lock: null });
    await t.muster.delete('server/locked');
    const { problem } = await untilProblem(t, 'locked', 'DeleteStuck', 'Blocked');
    assert.ok(problem.remedy.includes(`openstack server unlock ${serverId}`));
    await assert.rejects(t.muster.apply(serverSpec('locked')), { code: 'Refused', message: /being deleted/ });
    await t.cloud.serverAction(serverId, { unlock: null });
    await t.until('server/locked', 'Deleted');

    assert.deepEqual((await remove(t, 'kept', { keep: true })).kept, [{ kind: 'server', id: kept.id, name: 'kept' }]);
    const left = (await t.cloud.servers()).map(({ id, status, metadata }) => [id, [status, metadata]]);
    assert.deepEqual(Object.fromEntries(left), {
      [stranger.id]: ['ACTIVE', {}],
      [kept.id]: ['ACTIVE', { team: 'ci' }],
    });
  });
});
