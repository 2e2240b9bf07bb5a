// A restored history meets stable parts that are newer than it: of a name that it is removing, or that it does not know.
import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import { eventually } from '../support/eventually.js';
import { fault, type Fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { failing } from '../support/ironic.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { ADDRESS_CREATE, ADDRESS_DELETE, countParts, stateful, volumeIds } from '../support/parts.js';
import { audits, deleteToNothing, SERVER_DELETE } from '../support/pools.js';
import { backUpDuring, untilNextSecond } from '../support/restore.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';

const UNSTAMP = { service: 'compute', method: 'DELETE', path: /\/metadata\// } as const;
const PORT_LIST = { service: 'network', method: 'GET', path: '/ports' } as const;
const pool = (replicas: number) => poolSpec('db', replicas, stateful('delete'));
const server = serverSpec('db', stateful('delete'));

/** By id: the stamp of each volume, port and floating IP. */
async function stamps({ cloud }: TestMuster) {
  const parts = (await Promise.all([cloud.volumes(), cloud.ports(), cloud.floatingIps()])).flat();
  return Object.fromEntries(parts.map(({ id, metadata, description }) => [id, metadata ?? description]));
}

/** A part is newer only if it is from a later second than any that the removal can be rounded to. */
async function untilClearlyLater() {
  await untilNextSecond();
  await untilNextSecond();
}

/** Leaves these names with their parts and no server, so that no part is in use. Gives the rule that sees to that. */
async function applyWithoutServers(t: TestMuster, spec, names: number) {
  await untilClearlyLater();
  t.cloud.proxy.resetLog();
  const outage = t.cloud.proxy.on(SERVER_CREATE, fault.answer(429));
  await t.muster.apply(spec);
  await eventually(
    () => new Set(t.cloud.proxy.requests(SERVER_CREATE).map((it) => it.body.server.name)).size === names,
  );
  return outage;
}

const holdThenLoseAnswer: Fault = {
  name: 'hold, forward, then drop',
  run: ({ released, forward }) =>
    released()
      .then(forward)
      .then(() => undefined),
};

const keptIds = ({ kept = [] }) => kept.map(({ id }) => id).sort();

describe('after a restore, a delete', () => {
  const cases = [
    ['a pool that had yet to reach its parts', pool(1), SERVER_DELETE, pool(2), 2],
    ['a pool that was removing its parts', pool(1), ADDRESS_DELETE, pool(1), 1],
    ['a server that had yet to reach its parts', server, SERVER_DELETE, server, 1],
  ] as const;
  for (const [what, spec, request, successor, names] of cases) {
    it(`of ${what} leaves and lists those of its successor, which then takes them up`, async () => {
      const [t, ref] = [await startMuster({ ownTemporal: true }), refOf(spec)];
      await applyUntilReady(t, spec);
      const backup = await backUpDuring(t, request, () => t.muster.delete(ref));
      await t.muster.wait(ref, { for: 'deleted' });
      const outage = await applyWithoutServers(t, successor, names);
      const newer = await stamps(t);

      await t.restore(backup);
      const ended = await t.until(ref, 'Deleted');
      assert.deepEqual(await stamps(t), newer);
      assert.deepEqual(keptIds(ended), Object.keys(newer).sort());

      outage.remove();
      await applyUntilReady(t, successor);
      assert.deepEqual(Object.keys(await stamps(t)).sort(), Object.keys(newer).sort());
      await deleteToNothing(t, ref);
    });
  }

  it('whose member is then terminated does not take the parts of its successor for those of that member', async () => {
    const t = await startMuster({ ownTemporal: true });
    await applyUntilReady(t, pool(1));
    const backup = await backUpDuring(t, SERVER_DELETE, () => t.muster.delete('pool/db'));
    await t.muster.wait('pool/db', { for: 'deleted' });
    await applyWithoutServers(t, pool(1), 1);
    const newer = await stamps(t);

    await t.restore(backup, () => t.temporal.workflow.getHandle('server/db-0').terminate());
    const ended = await t.until('pool/db', 'Deleted');
    assert.deepEqual([await stamps(t), keptIds(ended)], [newer, Object.keys(newer).sort()]);
  });

  it('lists the parts of newer members that run', async () => {
    const t = await startMuster({ ownTemporal: true });
    await applyUntilReady(t, pool(1));
    const backup = await backUpDuring(t, SERVER_DELETE, () => t.muster.delete('pool/db'));
    await t.muster.wait('pool/db', { for: 'deleted' });
    await untilClearlyLater();
    await applyUntilReady(t, pool(2));
    const [newer, servers] = [await stamps(t), await t.cloud.servers()];

    await t.restore(backup);
    const ended = await t.until('pool/db', 'Deleted');
    assert.deepEqual(await stamps(t), newer);
    assert.deepEqual(keptIds(ended), [...Object.keys(newer), ...servers.map(({ id }) => id)].sort());
  });

  for (const spec of [pool(1), server]) {
    it(`with --keep leaves the stamps on the parts of a later ${spec.kind.toLowerCase()}`, async () => {
      const [t, ref] = [await startMuster({ ownTemporal: true }), refOf(spec)];
      await applyUntilReady(t, spec);
      const backup = await backUpDuring(t, UNSTAMP, () => t.muster.delete(ref, { keep: true }));
      await t.muster.wait(ref, { for: 'deleted' });
      await applyWithoutServers(t, spec, 1);
      const before = await stamps(t);

      await t.restore(backup);
      await t.until(ref, 'Deleted');
      assert.deepEqual(await stamps(t), before);
    });
  }
});

describe('after a restore, a scale-down that finds newer parts', () => {
  async function restoreUntilBlocked() {
    const t = await startMuster({ ownTemporal: true });
    await applyUntilReady(t, pool(1));
    const backup = await backUpDuring(t, SERVER_DELETE, () => t.muster.scale('pool/db', 0));
    await t.until('pool/db', 'Ready');
    const outage = await applyWithoutServers(t, pool(1), 1);
    const newer = await stamps(t);

    await t.restore(backup);
    const { problem } = await t.until('pool/db', (it) => it.phase === 'Ready' || failing('HistoryOutdated')(it));
    assert.deepEqual(await stamps(t), newer);
    assert.match(problem!.message, /db-0/);
    outage.remove();
    return t;
  }

  it('leaves them for the current spec', async () => {
    const t = await restoreUntilBlocked();
    const volumes = await volumeIds(t);
    await applyUntilReady(t, pool(1));
    assert.deepEqual(await volumeIds(t), volumes);
    await deleteToNothing(t, 'pool/db');
  });

  it('removes them when it is asked for again', async () => {
    const t = await restoreUntilBlocked();
    await t.muster.scale('pool/db', 0);
    await t.until('pool/db', 'Ready');
    await t.cloud.assertEmpty();
  });
});

describe('a pool whose history does not know a name that has parts and no server', () => {
  async function restoreUntilBlocked(t: TestMuster, backup: string, outage) {
    const newer = await stamps(t);
    await t.restore(backup);
    outage.remove();
    const { problem } = await t.until('pool/db', failing('HistoryOutdated'));
    await audits(t, 2);
    assert.deepEqual([await stamps(t), await t.cloud.servers()], [newer, []]);
    return problem!.message;
  }

  async function timesFound(t: TestMuster) {
    const { story } = await t.muster.explain('pool/db');
    return story.filter(({ text }) => text.startsWith('Found stable parts')).length;
  }

  it('asks for the current spec, and then fills the names that it wants and clears the others', async () => {
    const t = await startMuster({ ownTemporal: true });
    await applyUntilReady(t, pool(0));
    const backup = await t.backUp();
    const outage = await applyWithoutServers(t, pool(2), 2);
    const wanted = (await t.cloud.volumes()).find(({ name }) => name === 'db-0-data')!;

    assert.match(await restoreUntilBlocked(t, backup, outage), /db-0.*db-1/);
    await applyUntilReady(t, pool(1));
    assert.deepEqual(await countParts(t), { servers: 1, volumes: 1, ports: 1, addresses: 1 });
    assert.deepEqual(await volumeIds(t), [wanted.id]);
    await deleteToNothing(t, 'pool/db');
  });

  it('keeps and lists the volume that a server of that name has run with', async () => {
    const t = await startMuster({ ownTemporal: true });
    await applyUntilReady(t, pool(0));
    const backup = await t.backUp();
    await untilClearlyLater();
    await applyUntilReady(t, pool(1));
    const volumes = await volumeIds(t);
    t.cloud.proxy.resetLog();
    const outage = t.cloud.proxy.on(SERVER_CREATE, fault.answer(429));
    await t.muster.delete('server/db-0');
    await eventually(() => t.cloud.proxy.count(SERVER_CREATE) > 0);

    assert.match(await restoreUntilBlocked(t, backup, outage), /db-0/);
    await t.muster.scale('pool/db', 0);
    const status = await t.until('pool/db', 'Ready');
    assert.deepEqual(await countParts(t), { servers: 0, volumes: 1, ports: 0, addresses: 0 });
    assert.deepEqual([await volumeIds(t), keptIds(status)], [volumes, volumes]);
    assert.match(status.kept![0].note!, /could not tell which name was to go/);
  });

  it("lists an earlier pool's kept volume once its template has parts, and holds nothing up for it", async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('db', 1, stateful('keep')));
    const volumes = await volumeIds(t);
    await t.muster.delete('pool/db');
    await t.muster.wait('pool/db', { for: 'deleted' });
    await untilClearlyLater();
    await applyUntilReady(t, poolSpec('db', 0));

    await t.muster.apply(poolSpec('db', 0, stateful('delete')), { replace: true });
    const status = await t.until(
      'pool/db',
      ({ kept, phase, problem }) => problem ?? (phase === 'Ready' && kept?.length),
    );
    assert.deepEqual([status.problem, keptIds(status), await volumeIds(t)], [undefined, volumes, volumes]);

    await audits(t, 3);
    assert.equal(await timesFound(t), 1);
  });

  it('is not told of a name that it has cleared, by a list that lags or by a port that it had to leave', async () => {
    const t = await startMuster();
    await applyUntilReady(t, pool(2));
    const earlier = { ports: await t.cloud.ports() };
    await t.muster.scale('pool/db', 1);
    await t.until('pool/db', 'Ready');

    const outage = t.cloud.proxy.on(SERVER_CREATE, fault.answer(429));
    t.cloud.proxy.resetLog();
    await t.muster.delete('server/db-0');
    await eventually(() => t.cloud.proxy.count(SERVER_CREATE) > 0);
    const [port] = await t.cloud.ports();
    await t.cloud.createServerWith('stranger', { ports: [port.id] });
    await t.muster.scale('pool/db', 0);
    assert.deepEqual(keptIds(await t.until('pool/db', 'Ready')), [port.id]);
    outage.remove();

    const lagging = t.cloud.proxy.on(
      PORT_LIST,
      fault.transform(() => earlier),
    );
    await eventually(() => lagging.hits >= 3);
    assert.equal(await timesFound(t), 0);
  });
});

describe('a part whose create was on its way when its name was told to go', () => {
  const cases = [
    ['a server is deleted', server, (t) => t.muster.delete('server/db'), 'Deleted'],
    ['a pool is deleted', pool(1), (t) => t.muster.delete('pool/db'), 'Deleted'],
    ['a pool is scaled down', pool(1), (t) => t.muster.scale('pool/db', 0), 'Ready'],
  ] as const;
  for (const [what, spec, ask, phase] of cases) {
    for (const answer of ['the answer comes', 'the answer to that create is lost']) {
      it(`is not taken for a newer one, if ${what} and ${answer}`, async () => {
        const t = await startMuster();
        const hold = t.cloud.proxy.on(
          ADDRESS_CREATE,
          answer === 'the answer comes' ? fault.hold('before') : holdThenLoseAnswer,
        );
        await t.muster.apply(spec);
        await eventually(() => hold.held > 0);
        await ask(t);
        await untilClearlyLater();
        hold.release();
        await t.until(refOf(spec), phase);
        await t.cloud.assertEmpty();
      });
    }
  }
});
