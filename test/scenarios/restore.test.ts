// Temporal's database is put back to an earlier state, while the cloud has moved on.
import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import { nudgeSignal } from '../../protocol/audit.js';
import { auditId } from '../../protocol/workflows.js';
import { VOLUME_CREATE } from '../support/answers.js';
import { eventually } from '../support/eventually.js';
import { fault, LOGIN, SERVER_CREATE } from '../support/fault-proxy.js';
import { failing, hostSpec, IMAGE, VERBS } from '../support/ironic.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { ADDRESS_CREATE, partsByName, stateful } from '../support/parts.js';
import { audits, deleteToNothing, idsByName, SAFE_SETTLE, SERVER_DELETE, SERVER_LIST } from '../support/pools.js';
import { BUNDLE, patchedBuild } from '../support/private-build.js';
import { backUpDuring, restore, untilNextSecond } from '../support/restore.js';
import { poolSpec, serverSpec, WITH_PARTS } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';
import { LAGGING_INDEX } from '../support/temporal.js';
import { markUntouched, untilUntouched } from '../support/untouched.js';

const start = (options = {}) => startMuster({ ownTemporal: true, ...options });
const NEWER = { userData: 'newer', metadata: { revision: 'newer' } };
const ADDRESS_BIND = { service: 'network', method: 'PUT', path: /^\/floatingips\// } as const;
const VOLUME_LIST = { service: 'volume', method: 'GET', path: '/volumes/detail' } as const;
const isReady = ({ phase }) => phase === 'Ready';

async function replace(t: TestMuster, spec) {
  await t.muster.apply(spec, { replace: true });
  return t.until(refOf(spec), 'Ready');
}

/** A worker's start begins an audit, so a restore would be followed by one at once unless it is under way already. */
async function backUpWithAuditAsleep(t: TestMuster) {
  const scoped = () => t.temporal.workflow.count('MusterScope IS NOT NULL');
  await eventually(async () => (await scoped()).count > 0);
  await t.startWorker();
  const audit = t.temporal.workflow.getHandle(auditId(`project/${t.cloud.projectId}/RegionOne`));
  await eventually(async () => (await audit.fetchHistory()).events?.some((it) => it.timerStartedEventAttributes));
  return t.backUp();
}

describe('after a restore, a server', () => {
  it('picks up the server, volume and address that replaced its own', async () => {
    const t = await start();
    await applyUntilReady(t, serverSpec('db', WITH_PARTS));
    const backup = await t.backUp();
    const current = serverSpec('db', { ...WITH_PARTS, ...NEWER });
    const newer = await replace(t, current);

    const { until, untouched } = await restore(t, backup);
    assert.equal((await until('server/db', failing('ReplaceRequired'))).serverId, newer.serverId);
    await t.muster.apply(current);
    const { serverId, volumeId } = await until('server/db', isReady);
    assert.deepEqual([serverId, volumeId], [newer.serverId, newer.volumeId]);
    await audits(t, 2);
    await untouched();
    await deleteToNothing(t, 'server/db');
  });

  it('that was in mid-build makes nothing a second time', async () => {
    const t = await start();
    const spec = serverSpec('db', WITH_PARTS, { settle: SAFE_SETTLE });
    const backup = await backUpDuring(t, VOLUME_CREATE, () => t.muster.apply(spec));
    const built = await t.until('server/db', 'Ready');

    const { until } = await restore(t, backup);
    const { serverId, volumeId } = await until('server/db', isReady);
    assert.deepEqual([serverId, volumeId], [built.serverId, built.volumeId]);
    await deleteToNothing(t, 'server/db');
    assert.deepEqual(await t.reserved(), {});
  });

  it('that was waiting for quota finds the server that has used it since', async () => {
    const t = await start({ quota: { instances: 1 } });
    const stranger = await t.cloud.createServer('stranger');
    await t.muster.apply(serverSpec('db'));
    await t.until('server/db', 'Waiting');
    const backup = await t.backUp();
    await t.cloud.deleteServer(stranger.id);
    await t.until('server/db', 'Ready');
    await t.muster.delete('server/db');
    await t.muster.wait('server/db', { for: 'deleted' });
    const { serverId } = await applyUntilReady(t, serverSpec('db'));

    const { until } = await restore(t, backup);
    assert.equal((await until('server/db', isReady)).serverId, serverId);
    await deleteToNothing(t, 'server/db');
  });

  it('that finds a second one of its name deletes neither, and goes on with the one that is left', async () => {
    const t = await startMuster();
    const { serverId } = await applyUntilReady(t, serverSpec('db'));
    const { metadata } = await t.cloud.server(serverId!);
    const newer = await t.cloud.createServer('db', { metadata: { ...metadata, 'muster:attempt': 'newer' } });
    const untouched = await markUntouched(t);
    const { problem } = await untilUntouched(t, untouched, 'server/db', failing('HistoryOutdated'));
    assert.ok(problem!.message.includes(newer.id));

    await t.cloud.deleteServer(serverId!);
    assert.equal((await t.until('server/db', 'Ready')).serverId, newer.id);
    await deleteToNothing(t, 'server/db');
  });

  it('that was being replaced does not use that consent on a later server', async () => {
    const t = await start();
    await applyUntilReady(t, serverSpec('db'));
    const between = serverSpec('db', { userData: 'between', metadata: { revision: 'between' } });
    const backup = await backUpDuring(t, SERVER_DELETE, () => t.muster.apply(between, { replace: true }));
    await t.until('server/db', 'Ready');
    const { serverId } = await replace(t, serverSpec('db', NEWER));

    const { until } = await restore(t, backup);
    assert.equal((await until('server/db', failing('ReplaceRequired'))).serverId, serverId);
  });

  it('that was being deleted ends, and lists the later server that it leaves', async () => {
    const t = await start();
    await applyUntilReady(t, serverSpec('db', WITH_PARTS));
    const backup = await backUpDuring(t, SERVER_DELETE, () => t.muster.delete('server/db'));
    await t.muster.wait('server/db', { for: 'deleted' });
    const { serverId, volumeId } = await applyUntilReady(t, serverSpec('db', WITH_PARTS));

    const { until } = await restore(t, backup);
    const { kept } = await until('server/db', ({ phase }) => phase === 'Deleted');
    assert.ok([serverId, volumeId].every((id) => kept?.some((leftover) => leftover.id === id)));
  });
});

describe('after a restore, a pool', () => {
  it('picks up the members that it grew by, and waits to hear its size again', async () => {
    const t = await start();
    // So the backup has an ended workflow in one of the slots, and none in the other.
    await applyUntilReady(t, poolSpec('ci', 3));
    await applyUntilReady(t, poolSpec('ci', 2));
    const backup = await t.backUp();
    await t.muster.scale('pool/ci', 4);
    await t.until('pool/ci', ({ replicas }) => replicas?.ready === 4);

    const { until, untouched } = await restore(t, backup);
    const { problem, phase } = await until('pool/ci', (it) => it.replicas?.ready === 4 && it.problem);
    assert.deepEqual([phase, problem?.reason], ['Blocked', 'HistoryOutdated']);
    assert.match(problem!.message, /ci-2, ci-3/);
    await t.muster.apply(poolSpec('ci', 4));
    await until('pool/ci', isReady);
    await audits(t, 2);
    await untouched();
    await deleteToNothing(t, 'pool/ci');
  });

  it('builds no twins when the current spec is applied before any audit', async () => {
    const t = await start({ workerOptions: { auditInterval: '1h' } });
    await applyUntilReady(t, poolSpec('ci', 2, WITH_PARTS));
    const backup = await t.backUp();
    await applyUntilReady(t, poolSpec('ci', 4, WITH_PARTS));

    const { until } = await restore(t, backup);
    await t.muster.apply(poolSpec('ci', 4, WITH_PARTS));
    await until('pool/ci', (it) => isReady(it) && it.replicas.ready === 4);
    await deleteToNothing(t, 'pool/ci');
  });

  it('does not wait for ever on a member that is told to go while it picks up a newer server', async () => {
    const t = await start({ workerOptions: { auditInterval: '1h' } });
    await applyUntilReady(t, poolSpec('ci', 1));
    const backup = await backUpWithAuditAsleep(t);
    await applyUntilReady(t, poolSpec('ci', 2));

    const { until } = await restore(t, backup);
    // The first list shows the member the newer server, and the second is to pick that server up.
    const hold = t.cloud.proxy.on(SERVER_LIST, fault.holdThenAnswer(503), { skip: 1 });
    await t.muster.scale('pool/ci', 2);
    await eventually(() => hold.held > 0);
    assert.match((await t.muster.explain('server/ci-1')).story.at(-1)!.text, /newer than this history/);
    await t.muster.scale('pool/ci', 1);
    await t.until('server/ci-1', ({ deleting }) => deleting);
    // So the member ends without ever having finished a list.
    const outage = t.cloud.proxy.on(SERVER_LIST, fault.answer(503));
    hold.release();
    await t.until('server/ci-1', 'Deleted');
    outage.remove();

    await until('pool/ci', (it) => isReady(it) && it.replicas.deleting === 0);
    await deleteToNothing(t, 'pool/ci');
  });

  it("removes a member whose history ends between its volume and its server, with that server's address", async () => {
    const t = await start({ workerOptions: { auditInterval: '1h' } });
    await applyUntilReady(t, poolSpec('ci', 0, WITH_PARTS));
    const volume = t.cloud.proxy.on(VOLUME_CREATE, fault.hold('after'));
    await t.muster.scale('pool/ci', 1);
    await eventually(() => volume.held > 0);
    // The look for a namesake fails, so the history knows that no create request has left.
    const outage = t.cloud.proxy.on({ service: 'compute', method: 'GET', path: '/servers' }, fault.answer(503));
    volume.release();
    await t.until('server/ci-0', ({ problem }) => problem);
    await t.muster.pause('pool/ci');
    await t.until('server/ci-0', ({ paused }) => paused);
    const backup = await t.backUp();
    outage.remove();
    await t.muster.resume('pool/ci');
    await t.until('pool/ci', (it) => isReady(it) && it.replicas?.ready === 1);

    await t.restore(backup);
    await deleteToNothing(t, 'pool/ci');
  });

  it('that was scaled down since builds nothing, if it is paused before the workers start', async () => {
    const t = await start();
    await applyUntilReady(t, poolSpec('ci', 3));
    const backup = await t.backUp();
    await applyUntilReady(t, poolSpec('ci', 1));

    const untouched = await markUntouched(t);
    await t.restore(backup, () => eventually(() => t.muster.pause('pool/ci').then(() => true)));
    await audits(t, 3);
    await t.muster.scale('pool/ci', 1);
    await t.muster.resume('pool/ci');
    await untilUntouched(t, untouched, 'pool/ci', (it) => isReady(it) && it.replicas.ready === 1);
    await audits(t, 2);
    await untouched();
  });

  for (const [when, isSlow] of [
    ['has picked up its newer members', false],
    ['cannot yet read its newer members', true],
  ] as const) {
    it(`that ${when} takes no live server for surplus while it counts one that is gone`, async () => {
      const t = await start({ workerOptions: { auditInterval: '1h' } });
      await applyUntilReady(t, poolSpec('ci', 1));
      const backup = await backUpWithAuditAsleep(t);
      await applyUntilReady(t, poolSpec('ci', 3));
      await t.muster.scale('pool/ci', 2, { remove: ['server/ci-0'] });
      await t.until('pool/ci', (it) => isReady(it) && it.replicas?.deleting === 0);

      const { until, untouched } = await restore(t, backup);
      const outage = isSlow ? t.cloud.proxy.on(VOLUME_LIST, fault.answer(503)) : undefined;
      const found = { open: [], stamped: [1, 2] };
      // The audit's word on the newer members comes first, and its word on the server that is gone never does.
      await t.temporal.workflow.getHandle('pool/ci').signal(nudgeSignal, { found });
      await until('pool/ci', failing('HistoryOutdated'));
      await t.muster.scale('pool/ci', 2);
      await eventually(async () =>
        (await t.muster.explain('pool/ci')).story.some(({ text }) => /^Removing/.test(text)),
      );
      outage?.remove();
      await until('pool/ci', (it) => isReady(it) && it.replicas.ready === 2 && it.replicas.deleting === 0);
      await untouched();
      await deleteToNothing(t, 'pool/ci');
    });
  }

  it('that is terminated and applied again takes no live server for surplus either', async () => {
    const t = await start({ workerOptions: { auditInterval: '1h' } });
    await applyUntilReady(t, poolSpec('ci', 2));
    const backup = await backUpWithAuditAsleep(t);
    await t.muster.scale('pool/ci', 1, { remove: ['server/ci-0'] });
    await t.until('pool/ci', (it) => isReady(it) && it.replicas?.deleting === 0);

    const { until } = await restore(t, backup);
    await t.temporal.workflow.getHandle('pool/ci').terminate();
    await t.muster.apply(poolSpec('ci', 1));
    await until('pool/ci', (it) => isReady(it) && it.replicas.deleting === 0);
    await deleteToNothing(t, 'pool/ci');
  });

  it('neither undoes nor repeats a rollout', async () => {
    const t = await start();
    await applyUntilReady(t, poolSpec('ci', 3));
    const backup = await t.backUp();
    await replace(t, poolSpec('ci', 3, NEWER));

    const { until, untouched } = await restore(t, backup);
    await until('pool/ci', ({ replicas }) => replicas.ready === 3 && replicas.outdated === 3 && !replicas.degraded);
    await t.muster.apply(poolSpec('ci', 3, NEWER));
    await until('pool/ci', (it) => isReady(it) && it.replicas.outdated === 0);
    await audits(t, 2);
    await untouched();
    await deleteToNothing(t, 'pool/ci');
  });

  it('that was being deleted leaves the members of its successor', async () => {
    const t = await start();
    await applyUntilReady(t, poolSpec('ci', 1));
    const backup = await backUpDuring(t, SERVER_DELETE, () => t.muster.delete('pool/ci'));
    await t.muster.wait('pool/ci', { for: 'deleted' });
    await untilNextSecond();
    await applyUntilReady(t, poolSpec('ci', 2));

    const { until } = await restore(t, backup);
    const { kept } = await until('pool/ci', ({ phase }) => phase === 'Deleted');
    assert.deepEqual(kept?.map(({ id }) => id).sort(), Object.values(await idsByName(t)).sort());
  });
});

describe('after a restore, a newer member that is found once its template has changed in place', () => {
  const spec = (size, tier) => poolSpec('ci', size, { metadata: { [tier]: 'yes' }, tags: [tier] });

  async function findAfterChanges(tiers: string[]) {
    const t = await start({ workerOptions: { auditInterval: '1h' } });
    await applyUntilReady(t, spec(1, 'first'));
    const backup = await backUpWithAuditAsleep(t);
    await applyUntilReady(t, spec(2, 'first'));
    const ids = await idsByName(t);

    await t.restore(backup);
    for (const tier of tiers) await t.muster.apply(spec(1, tier));
    await t.muster.scale('pool/ci', 2);
    return { t, ids };
  }

  it('takes that change', async () => {
    const { t, ids } = await findAfterChanges(['second', 'third']);
    await eventually(async () => {
      const found = (await t.cloud.servers()).map(({ tags, metadata }) => [tags, metadata.first, metadata.third]);
      return (assert.deepEqual(found, Array(2).fill([['third'], undefined, 'yes'])), true);
    });
    await t.until('pool/ci', ({ phase, replicas }) => phase === 'Ready' && replicas.ready === 2 && !replicas.outdated);
    assert.deepEqual(await idsByName(t), ids);
    await deleteToNothing(t, 'pool/ci');
  });

  it('shows as outdated if the pool no longer has that template', async () => {
    const { t, ids } = await findAfterChanges(Array.from({ length: 10 }, (_, index) => `tier${index}`));
    await t.until('pool/ci', ({ replicas }) => replicas.ready === 2 && replicas.outdated === 1);
    assert.deepEqual(await idsByName(t), ids);
    await deleteToNothing(t, 'pool/ci');
  });
});

describe('after a restore, a newer server that has yet to get its floating IP', () => {
  const cases = [
    ['a server', (server) => serverSpec('db', server), WITH_PARTS, ADDRESS_CREATE, 'ReplaceRequired'],
    ['a member', (server) => poolSpec('db', 1, server), WITH_PARTS, ADDRESS_CREATE, undefined],
    ['a member with a stable one', (server) => poolSpec('db', 1, server), stateful('delete'), ADDRESS_BIND, undefined],
  ] as const;
  for (const [what, specOf, template, request, reason] of cases) {
    it(`gets it once its spec is applied, as ${what}`, async () => {
      const t = await start();
      const [older, newer] = [specOf(template), specOf({ ...template, ...NEWER })];
      const policy = { maxSurge: 0, maxUnavailable: 1 };
      if (older.kind === 'Pool') for (const spec of [older, newer]) spec.policy = { ...spec.policy, ...policy };
      await applyUntilReady(t, older);
      const [backup, before] = [await t.backUp(), await idsByName(t)];
      const binds = ({ body }) => Boolean(body.floatingip.port_id);
      const outage = t.cloud.proxy.on({ ...request, where: binds }, fault.answer(429));
      await t.muster.apply(newer, { replace: true });
      await eventually(() => outage.hits > 0);
      const ids = await idsByName(t);
      assert.notDeepEqual(ids, before);

      await t.restore(backup, async () => outage.remove());
      const [[name, id]] = Object.entries(ids);
      await t.until(`server/${name}`, (it) => it.serverId === id && (reason ? failing(reason)(it) : isReady(it)));
      await applyUntilReady(t, newer);
      await eventually(async () => (await partsByName(t))[name].addresses.length === 1);
      assert.deepEqual(await idsByName(t), ids);
      await deleteToNothing(t, refOf(newer));
    });
  }
});

describe('after a restore, a delete that had yet to look at the cloud', () => {
  it('leaves the server, the members and the node that were made since', async () => {
    const t = await start();
    const specs = [serverSpec('db', WITH_PARTS), poolSpec('ci', 2), hostSpec(t.cloud, 'h')];
    const refs = specs.map(refOf);
    const backup = await backUpDuring(t, LOGIN, async () => {
      await t.muster.apply(specs);
      await Promise.all(refs.map((ref) => t.muster.delete(ref)));
      await Promise.all(refs.map((ref) => t.until(ref, 'Deleting')));
    });
    await Promise.all(refs.map((ref) => t.until(ref, 'Deleted')));
    await untilNextSecond();
    await Promise.all(specs.map((spec) => applyUntilReady(t, spec)));

    const { until } = await restore(t, backup);
    const ends = await Promise.all(refs.map((ref) => until(ref, ({ phase }) => phase === 'Deleted')));
    assert.deepEqual(
      ends.map(({ kept }) => kept?.map(({ kind }) => kind).sort()),
      [['address', 'server', 'volume'], ['server', 'server'], ['node']],
    );
  });
});

describe('after a restore, a delete that comes before any audit', () => {
  /** The backup finds the workflow backing off. A retry would now build its server. */
  async function backUpWithoutServer() {
    const t = await start({ workerOptions: { auditInterval: '1h' } });
    await t.muster.apply(serverSpec('db', { ...WITH_PARTS, image: 'late' }, { backoff: { initial: '1h' } }));
    await t.until('server/db', 'Backoff');
    const backup = await backUpWithAuditAsleep(t);
    await t.cloud.addImage('late');
    return { t, backup };
  }

  it('finds the server that was built since, although its history has none', async () => {
    const { t, backup } = await backUpWithoutServer();
    await t.muster.retry('server/db');
    await t.until('server/db', 'Ready');
    await untilNextSecond();

    await t.restore(backup);
    await deleteToNothing(t, 'server/db');
  });

  async function restoreToBeforeReplacement() {
    const t = await start({ workerOptions: { auditInterval: '1h' } });
    await applyUntilReady(t, serverSpec('db', WITH_PARTS));
    const backup = await backUpWithAuditAsleep(t);
    const { serverId } = await replace(t, serverSpec('db', { ...WITH_PARTS, ...NEWER }));
    await untilNextSecond();
    await t.restore(backup);
    return { t, serverId };
  }

  it('removes the server, volume and address that have replaced its own', async () => {
    const { t } = await restoreToBeforeReplacement();
    await t.muster.delete('server/db');
    assert.equal((await t.until('server/db', 'Deleted')).kept, undefined);
    await t.cloud.assertEmpty();
  });

  it('lists the server that has replaced its own as kept, if the request has no time', async () => {
    const { t, serverId } = await restoreToBeforeReplacement();
    await t.temporal.workflow.getHandle('server/db').signal('delete');
    const { kept } = await t.until('server/db', 'Deleted');
    assert.ok(kept?.some(({ id }) => id === serverId));
    assert.deepEqual(await idsByName(t), { db: serverId });
  });

  it('removes the boot volume of a later attempt that had no server yet', async () => {
    const { t, backup } = await backUpWithoutServer();
    t.cloud.proxy.on(SERVER_CREATE, fault.answer(429));
    await t.muster.retry('server/db');
    await eventually(() => t.cloud.proxy.count(SERVER_CREATE) > 0);

    await t.restore(backup);
    await deleteToNothing(t, 'server/db');
  });

  it("finds what its lost workflow had built, although Temporal's lists lag at first", async () => {
    const t = await start({ workerOptions: { auditInterval: '1h' } });
    const backup = await t.backUp();
    await applyUntilReady(t, serverSpec('db'));
    await untilNextSecond();

    await t.restore(backup);
    await t.restartTemporal(LAGGING_INDEX);
    await t.muster.apply(serverSpec('db'));
    await t.muster.delete('server/db');
    await t.until('server/db', ({ step }) => step === 'Look for a terminated run');
    await t.restartTemporal();
    await t.until('server/db', 'Deleted');
    await t.cloud.assertEmpty();
  });
});

describe('after a restore, a workflow that a query has loaded in the middle of a task', () => {
  it('still picks up the server that replaced its own', async () => {
    // The SDK then runs the task as a replay, where no new patch holds. No query can overtake a run's first task.
    const build = await patchedBuild({
      file: BUNDLE,
      find: /\bpatchInternal\(patchId, deprecated, eventGroups\) \{/g,
      replace: '$& if (this.info.historyLength > 3) return false;',
    });
    const t = await start({ processes: true, workerOptions: { build } });
    await applyUntilReady(t, serverSpec('db'));
    const backup = await t.backUp();
    const newer = await replace(t, serverSpec('db', NEWER));

    const { until } = await restore(t, backup);
    assert.equal((await until('server/db', failing('ReplaceRequired'))).serverId, newer.serverId);
  });
});

describe('after a restore, a host', () => {
  const withImage = (spec, name) => ({ ...spec, image: { ...IMAGE, url: `${IMAGE.url}.${name}` } });

  it('that was being replaced does not erase a later deployment', async () => {
    const t = await start();
    const spec = hostSpec(t.cloud, 'h');
    await applyUntilReady(t, spec);
    const backup = await backUpDuring(t, VERBS, () => t.muster.apply(withImage(spec, 'between'), { replace: true }));
    await t.until(refOf(spec), 'Ready');
    await replace(t, withImage(spec, 'newer'));

    const { until } = await restore(t, backup);
    await until(refOf(spec), failing('ReplaceRequired'));
    await t.muster.apply(withImage(spec, 'newer'));
    await until(refOf(spec), isReady);
    await deleteToNothing(t, refOf(spec));
  });

  it('whose node was enrolled again, and not yet deployed, is deployed only with --replace', async () => {
    const t = await start();
    const spec = hostSpec(t.cloud, 'h');
    await applyUntilReady(t, spec);
    const backup = await t.backUp();
    await deleteToNothing(t, refOf(spec));
    await untilNextSecond();
    const outage = t.cloud.proxy.on({ ...VERBS, where: ({ body }) => body.target === 'active' }, fault.answer(503));
    await t.muster.apply(spec);
    await eventually(() => outage.hits > 0);

    await t.restore(backup, async () => outage.remove());
    await t.until(refOf(spec), failing('ReplaceRequired'));
    const states = async () => (await t.cloud.nodes()).map((node) => node.provision_state);
    assert.deepEqual(await states(), ['available']);
    await replace(t, spec);
    assert.deepEqual(await states(), ['active']);
    await deleteToNothing(t, refOf(spec));
  });

  it('that was being deleted leaves the node that was enrolled and deployed since', async () => {
    const t = await start();
    const spec = hostSpec(t.cloud, 'h');
    await applyUntilReady(t, spec);
    const backup = await backUpDuring(t, VERBS, () => t.muster.delete(refOf(spec)));
    await t.muster.wait(refOf(spec), { for: 'deleted' });
    const { nodeUuid } = await applyUntilReady(t, spec);

    const { until } = await restore(t, backup);
    const { kept } = await until(refOf(spec), ({ phase }) => phase === 'Deleted');
    assert.deepEqual(
      kept?.map(({ id }) => id),
      [nodeUuid],
    );
  });
});
