// Which names a pool with stable parts keeps, and what becomes of the parts of the others.
import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { ADDRESS_DELETE, countParts, dataVolume, partsByName, stateful, volumeIds } from '../support/parts.js';
import {
  deleteToNothing,
  idsByName,
  LONG,
  SAFE_SETTLE,
  SERVER_DELETE,
  serverNames,
  untilMembersReady,
} from '../support/pools.js';
import { poolSpec, scalingPoolSpec } from '../support/specs.js';
import { applyUntilReady, untilProblem } from '../support/suite.js';
import { terminateAll } from '../support/temporal-runs.js';

const volumeNames = async (t: TestMuster) => (await t.cloud.volumes()).map(({ name }) => name).sort();

async function roll(t: TestMuster, spec) {
  await t.muster.apply(spec, { replace: true });
  await t.until('pool/db', ({ phase, replicas }) => phase === 'Ready' && replicas?.outdated === 0, LONG);
}

describe('the names of a pool with stable parts', () => {
  it('go from the highest or as a person says, and stay as they are through a rollout', async () => {
    const t = await startMuster();
    const spec = (replicas: number, userData: string) =>
      poolSpec('db', replicas, { ...dataVolume({ onDelete: 'delete' }), userData });
    await applyUntilReady(t, spec(4, 'one'));
    const { 'db-1': one, 'db-2': two } = await partsByName(t);

    const [{ notes }] = (await t.muster.plan(spec(3, 'one'))).items;
    assert.deepEqual(notes, ['The members that go would lose their volumes that have onDelete: delete.']);
    await t.muster.scale('pool/db', 3);
    await untilMembersReady(t, 'pool/db', 3);
    await t.muster.scale('pool/db', 2, { remove: ['server/db-0'] });
    await untilMembersReady(t, 'pool/db', 2);
    assert.deepEqual(await volumeNames(t), ['db-1-data', 'db-2-data']);

    await roll(t, spec(2, 'two'));
    const { 'db-2': replaced } = await idsByName(t);
    await t.muster.delete('server/db-2');
    await eventually(async () => ![undefined, replaced].includes((await idsByName(t))['db-2']));
    await untilMembersReady(t, 'pool/db', 2);
    assert.deepEqual(await partsByName(t), { 'db-1': one, 'db-2': two });
    await deleteToNothing(t, 'pool/db');
  });

  it('stop a rollout at its first failure, and keep their parts through that and a termination', async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('db', 3, stateful('delete')));
    const [parts, ids] = [await partsByName(t), await idsByName(t)];

    const broken = { ...stateful('delete'), flavor: 'unschedulable' };
    await t.muster.apply(poolSpec('db', 3, broken, { maxUnavailable: 3, maxSurge: 3, settle: SAFE_SETTLE }), {
      replace: true,
    });
    await t.until('pool/db', ({ failures }) => failures.BuildFailed, LONG);
    // A lease that waits for the failing name makes no room for the rollout.
    const [failing] = Object.entries(ids).find(([, id]) =>
      t.cloud.proxy.count({ ...SERVER_DELETE, path: `/servers/${id}` }),
    )!;
    assert.equal((await t.cli(['lease', 'job', '--pool', 'db', '--member', failing, '--detach'])).code, 0);
    const failed = (await t.status('pool/db')).failures.BuildFailed!;
    await t.until('pool/db', ({ failures }) => failures.BuildFailed! >= failed + 2, LONG);
    await t.muster.release('lease/job');
    const untouched = Object.entries(await idsByName(t)).filter(([name, id]) => ids[name] === id);
    assert.equal(untouched.length, 2);

    await t.muster.pause('pool/db');
    await terminateAll(t.temporal);
    await t.muster.apply(poolSpec('db', 3, stateful('delete')), { replace: true });
    await t.until('pool/db', ({ phase, replicas }) => phase === 'Ready' && replicas?.ready === 3, LONG);
    assert.deepEqual(await partsByName(t), parts);
    assert.deepEqual(await countParts(t), { servers: 3, volumes: 3, ports: 3, addresses: 3 });
    await deleteToNothing(t, 'pool/db');
  });

  it('keep their volumes if a pool that was terminated finds too many of them', async () => {
    const t = await startMuster();
    const spec = (replicas: number) => poolSpec('db', replicas, dataVolume({ onDelete: 'delete' }));
    await applyUntilReady(t, spec(2));
    const [volumes, { 'db-1': survivor }] = [await volumeIds(t), await idsByName(t)];
    const hold = t.cloud.proxy.on(SERVER_DELETE, fault.hold('before'));
    await t.muster.scale('pool/db', 1, { remove: ['server/db-0'] });
    await eventually(() => hold.held === 1);
    await t.temporal.workflow.getHandle('pool/db').terminate();
    hold.release();
    await t.muster.wait('server/db-0', { for: 'deleted' });

    const { kept } = await applyUntilReady(t, spec(1));
    assert.match(`${kept?.[0].name} ${kept?.[0].note}`, /^db-0-data Kept, as the pool had lost its history/);
    assert.deepEqual([await idsByName(t), await volumeIds(t)], [{ 'db-1': survivor }, volumes]);
  });

  it('keep those volumes also if it takes a second member to clear the name', async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('db', 2, stateful('delete')));
    const volumes = await volumeIds(t);
    await t.temporal.workflow.getHandle('pool/db').terminate();
    const hold = t.cloud.proxy.on(ADDRESS_DELETE, fault.hold('before'));
    await t.muster.apply(poolSpec('db', 1, stateful('delete')));
    await eventually(() => hold.held > 0);
    await t.temporal.workflow.getHandle('server/db-1').terminate();
    hold.release();

    await t.until('pool/db', 'Ready');
    assert.deepEqual(await countParts(t), { servers: 1, volumes: 2, ports: 1, addresses: 1 });
    assert.deepEqual(await volumeIds(t), volumes);
  });

  it('lose no data to the removal of a member that has no parts', async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('db', 1));
    await applyUntilReady(t, poolSpec('db', 2, dataVolume({ onDelete: 'delete' })));
    const { 'db-1': parts } = await partsByName(t);
    await t.muster.scale('pool/db', 1, { remove: ['server/db-0'] });
    await untilMembersReady(t, 'pool/db', 1);
    assert.deepEqual(await partsByName(t), { 'db-1': parts });
  });

  it('need no quota for a second set of parts, refuse a smaller volume, and grow into a larger one', async () => {
    const t = await startMuster({ quota: { volumes: 2, gigabytes: 6 } });
    const sized = (sizeGb: number) => poolSpec('db', 2, dataVolume({ sizeGb }));
    await applyUntilReady(t, sized(2));
    const [volumes, ids] = [await volumeIds(t), await idsByName(t)];

    assert.equal((await t.muster.plan(sized(3), { replace: true })).ok, true);

    t.cloud.proxy.resetLog();
    const [{ problem }] = (await t.muster.plan(sized(1), { replace: true })).items;
    assert.match(problem!.message, /has 2 GB, and cannot shrink to 1 GB/);
    await t.muster.apply(sized(1), { replace: true });
    assert.equal((await untilProblem(t, 'pool/db', 'InvalidRequest')).problem.message, problem!.message);
    assert.deepEqual([t.cloud.proxy.writes(), await idsByName(t)], [[], ids]);

    await roll(t, sized(3));
    assert.deepEqual(await volumeIds(t), volumes);
    assert.deepEqual(
      (await t.cloud.volumes()).map(({ size }) => size),
      [3, 3],
    );

    await t.muster.scale('pool/db', 3);
    assert.match((await t.until('pool/db', 'Waiting')).problem!.message, /limited by volumes and gigabytes/);
  });

  it('follow onDelete as it is changed in place, and list a kept volume only while its name is gone', async () => {
    const t = await startMuster();
    const spec = (replicas: number, onDelete: string) => poolSpec('db', replicas, dataVolume({ onDelete }));
    await applyUntilReady(t, spec(2, 'delete'));
    const [volumes, ids] = [await volumeIds(t), await idsByName(t)];
    const { kept } = await applyUntilReady(t, spec(1, 'keep'));
    assert.deepEqual(
      kept?.map(({ name }) => name),
      ['db-1-data'],
    );
    assert.equal((await applyUntilReady(t, spec(2, 'keep'))).kept, undefined);
    assert.deepEqual(await volumeIds(t), volumes);

    const { replicas } = await applyUntilReady(t, spec(2, 'delete'));
    assert.deepEqual([replicas?.outdated, (await idsByName(t))['db-0']], [0, ids['db-0']]);
    await deleteToNothing(t, 'pool/db');
  });

  it('lose their ports and addresses when the spec drops them, but never their data', async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('db', 1, stateful('delete')));
    await roll(t, poolSpec('db', 1));
    assert.deepEqual(await serverNames(t), ['db-0']);
    assert.deepEqual(await countParts(t), { servers: 1, volumes: 1, ports: 0, addresses: 0 });
    await t.muster.delete('pool/db');
    const { kept } = await t.muster.wait('pool/db', { for: 'deleted' });
    assert.deepEqual(
      kept?.map(({ id }) => id),
      await volumeIds(t),
    );
  });

  it('go with the members of a pool that scales', async () => {
    const t = await startMuster();
    await applyUntilReady(t, scalingPoolSpec('ci', { max: 2 }, stateful('keep')));
    const volumesOfLease = async (name: string) => {
      await t.muster.lease(name, { pool: 'ci' });
      const { volumes } = (await partsByName(t))['ci-0'];
      await t.muster.release(`lease/${name}`);
      await t.until(
        'pool/ci',
        ({ kept, replicas }) => kept?.length === 1 && replicas?.deleting === 0 && replicas.ready === 0,
      );
      assert.deepEqual(await countParts(t), { servers: 0, volumes: 1, ports: 0, addresses: 0 });
      return volumes;
    };
    assert.deepEqual(await volumesOfLease('first'), await volumesOfLease('second'));
  });
});
