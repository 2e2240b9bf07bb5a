// What hangs on one cloud or registry must not hold up another, and whoever waits for a turn must say so.
import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import { startMuster } from '../support/muster.js';
import { deleteToNothing, serverNames, slotNames, untilMembersReady } from '../support/pools.js';
import { patchedBuild } from '../support/private-build.js';
import { addProxiedEntry } from '../support/second-entry.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { untilProblem } from '../support/suite.js';

describe('turns', () => {
  it('go to a healthy cloud while every create on another hangs', async () => {
    const t = await startMuster({ processes: true, workerOptions: { maxCreates: 2 } });
    const hanging = (await addProxiedEntry(t.cloud, 'hanging', 'other')).on(SERVER_CREATE, fault.hold('before'));
    await t.muster.apply({ ...poolSpec('stuck', 8), cloud: 'hanging' });
    await eventually(() => hanging.held === 2);

    await t.muster.apply(serverSpec('web'));
    await t.until('server/web', 'Ready');
    const { problem } = await untilProblem(t, 'pool/stuck', 'WaitingForTurn');
    assert.match(problem.message, /creates/);
    assert.equal(hanging.held, 2, 'the cloud that hangs got more than --max-creates');

    hanging.release();
    await untilMembersReady(t, 'pool/stuck', 8);
    assert.deepEqual((await t.cloud.servers('other')).map(({ name }) => name).sort(), slotNames('stuck', 8));
  });

  it("show as a problem when the wait in the creates' queue lasts", async () => {
    const t = await startMuster({ workerOptions: { maxCreates: 1 } });
    const slow = t.cloud.proxy.on(SERVER_CREATE, fault.delay(4000, 'after'));
    await t.muster.apply(poolSpec('ci', 12, {}, { settle: '10s' }));
    assert.match((await untilProblem(t, 'pool/ci', 'WaitingForTurn')).problem.message, /--max-creates/);

    slow.remove();
    assert.equal((await untilMembersReady(t, 'pool/ci', 12)).problem, undefined);
    assert.deepEqual([await serverNames(t), t.cloud.proxy.creates().length], [slotNames('ci', 12), 12]);
  });

  it("go to other work while a registry hangs on more calls than the worker's slots", async () => {
    let answer = () => {};
    const answered = new Promise<void>((resolve) => (answer = resolve));
    const called = new Set<string>();
    const hanging = { register: ({ name }) => (called.add(name), answered), deregister: async () => {} };
    const build = await patchedBuild({
      file: 'workers/task-queues.js',
      find: /ACTIVITY_SLOTS = \w+;/g,
      replace: 'ACTIVITY_SLOTS = 24;',
    });
    const t = await startMuster({ workerOptions: { build, registries: { hanging } } });
    closeAfterTest({ close: async () => answer() });
    await t.muster.apply(poolSpec('stuck', 30, { register: { custom: { hanging: {} } } }));
    await t.until('pool/stuck', () => t.cloud.proxy.creates().length === 30 && called.size >= 10);

    await t.muster.apply(serverSpec('web'));
    await t.until('server/web', 'Ready');
    const waitsForRegistry = async (name) =>
      (await t.status(`server/${name}`)).problem?.message.includes('calls to registry hanging');
    await eventually(async () => (await Promise.all(slotNames('stuck', 30).map(waitsForRegistry))).includes(true));

    answer();
    await untilMembersReady(t, 'pool/stuck', 30);
    await t.muster.delete('server/web');
    await t.until('server/web', 'Deleted');
    await deleteToNothing(t, 'pool/stuck');
  });
});
