import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import {
  ADDRESS_CREATE,
  countParts,
  partsByName,
  PORT_CREATE,
  stateful,
  VOLUME_CREATE,
  volumeIds,
} from '../support/parts.js';
import {
  deleteToNothing,
  idsByName,
  LONG,
  peakServers,
  SAFE_SETTLE,
  SERVER_DELETE,
  slotNames,
} from '../support/pools.js';
import { poolSpec } from '../support/specs.js';

const db = (onDelete: 'keep' | 'delete', revision: number) =>
  poolSpec('db', 3, stateful(onDelete, revision), { settle: SAFE_SETTLE });

function untilAllNew(t: TestMuster, former: string[]) {
  return eventually(
    async () => {
      const { phase, replicas } = await t.status('pool/db');
      const ids = Object.values(await idsByName(t));
      return phase === 'Ready' && replicas?.ready === 3 && ids.length === 3 && !ids.some((id) => former.includes(id));
    },
    { timeoutMs: 400_000 },
  );
}

describe('a pool of 3 with a volume, a stable port and a stable floating IP each', function () {
  this.timeout('15m');

  it('keeps them through lost answers, two rollouts, worker kills and healing, and hands its volumes to a new pool', async () => {
    const t = await startMuster({ processes: true });
    const { proxy } = t.cloud;
    const lost = [VOLUME_CREATE, PORT_CREATE, ADDRESS_CREATE].map((create) =>
      proxy.on(create, fault.forwardThenAnswer(504), { times: 1 }),
    );
    await t.muster.apply(db('keep', 1));
    await untilAllNew(t, []);
    const parts = await partsByName(t);
    assert.deepEqual(Object.keys(parts).sort(), slotNames('db', 3));
    for (const each of Object.values(parts))
      assert.deepEqual(
        Object.values(each).map(({ length }) => length),
        [1, 1, 1],
      );
    assert.deepEqual(
      lost.map(({ hits }) => hits),
      [1, 1, 1],
    );
    const assertSameParts = async () => {
      assert.deepEqual(await partsByName(t), parts);
      assert.deepEqual(await countParts(t), { servers: 3, volumes: 3, ports: 3, addresses: 3 });
    };
    await assertSameParts();

    // The worker dies once with a create in flight, and once with a delete in flight.
    for (const [round, inFlight] of [SERVER_CREATE, SERVER_DELETE].entries()) {
      const former = Object.values(await idsByName(t));
      proxy.resetLog();
      const hold = proxy.on(inFlight, fault.hold('after'), { skip: 1, times: 1 });
      const dropped = proxy.on(SERVER_CREATE, fault.drop('after'), { times: 1 });
      await t.muster.apply(db('keep', round + 2), { replace: true });
      await eventually(() => hold.held === 1, LONG);
      await t.worker.kill();
      hold.release();
      await t.startWorker();
      await untilAllNew(t, former);

      await assertSameParts();
      assert.equal(dropped.hits, 1);
      assert.equal(proxy.creates().length, 3);
      assert.deepEqual(peakServers(t, 3), { peak: 3, trough: 2 });
    }

    const { 'db-1': victim } = await idsByName(t);
    await t.cloud.deleteServer(victim);
    await untilAllNew(t, [victim]);
    await assertSameParts();

    const volumes = await volumeIds(t);
    await t.muster.delete('pool/db');
    const { kept = [] } = await t.muster.wait('pool/db', { for: 'deleted', ...LONG });
    assert.deepEqual(await countParts(t), { servers: 0, volumes: 3, ports: 0, addresses: 0 });
    assert.deepEqual(kept.map(({ id }) => id).sort(), volumes);
    const { orphans, kept: listed = [] } = await t.muster.orphans('test', { delete: true });
    assert.deepEqual([orphans, listed.map(({ id }) => id).sort()], [[], volumes]);

    const [{ notes }] = (await t.muster.plan(db('delete', 4))).items;
    assert.deepEqual(notes, ['3 kept data volumes would be taken up.']);
    await t.muster.apply(db('delete', 4));
    await untilAllNew(t, []);
    const again = await partsByName(t);
    for (const name of slotNames('db', 3)) assert.deepEqual(again[name].volumes, parts[name].volumes);
    assert.deepEqual(await volumeIds(t), volumes);

    await deleteToNothing(t, 'pool/db');
  });
});
