import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { refOf } from '../../model/ref.js';
import { onLab } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { hostSpec, isMoving, operator, VERBS, verbsSent } from '../support/ironic.js';
import { startMuster, type TestMuster } from '../support/muster.js';

// The simulator runs the same stories with fewer hosts, to keep the quick suite quick.
const SIZES = onLab ? { fleet: 49, stale: 38, rush: 60, cap: 20 } : { fleet: 6, stale: 4, rush: 7, cap: 3 };
const LONG = { timeoutMs: 420_000 };

const fleet = (t: TestMuster, size: number, fields = {}) =>
  Array.from({ length: size }, (_, index) => hostSpec(t.cloud, `h${index}`, fields));

/** By Temporal's list, as asking each of many hosts would slow them all. */
function untilAll(t: TestMuster, size: number, phase: string) {
  const query = `MusterKind = 'Host' AND ExecutionStatus = 'Running' AND MusterPhase = '${phase}'`;
  return eventually(async () => (await t.temporal.workflow.count(query)).count === size, LONG);
}

async function untilAllActive(t: TestMuster, size: number) {
  await untilAll(t, size, 'Ready');
  const nodes = await t.cloud.nodes();
  assert.deepEqual(
    nodes.map((node) => `${node.provision_state}, ${node.power_state}`),
    Array(size).fill('active, power on'),
  );
  return nodes.map(({ uuid, instance_uuid }) => `${uuid} ${instance_uuid}`).sort();
}

describe('A fleet of hosts', function () {
  this.timeout('15m');

  it('is adopted, never erased, when Ironic forgets it and when another installation takes it over', async () => {
    const t = await startMuster();
    const specs = fleet(t, SIZES.fleet, { policy: {} });
    await t.muster.apply(specs);
    const ids = await untilAllActive(t, specs.length);

    // A third are terminated before the wipe, a third in the middle of their adoption, and a third never.
    const [early, late] = [0, 1].map((third) => specs.filter((_, index) => index % 3 === third));
    const terminate = (some) => Promise.all(some.map((spec) => t.temporal.workflow.getHandle(refOf(spec)).terminate()));
    await terminate(early);
    t.cloud.proxy.resetLog();
    const adoptions = t.cloud.proxy.on({ ...VERBS, where: ({ body }) => body.target === 'adopt' }, fault.hold('after'));
    await t.cloud.wipeIronic();
    await eventually(() => adoptions.held > 0, LONG);
    await terminate(late);
    adoptions.release();
    // A run that is terminated before it has learnt anything must not hide what the one before it knew.
    const unreachable = early.map((spec) => ({ ...spec, cloud: 'nowhere' }));
    await t.muster.apply(unreachable);
    await terminate(unreachable);
    await t.muster.apply(specs);
    await eventually(async () => (await t.cloud.nodes()).length === specs.length, LONG);
    await eventually(async () => assert.deepEqual(await untilAllActive(t, specs.length), ids) ?? true);
    assert.deepEqual(new Set(verbsSent(t.cloud)), new Set(['manage', 'adopt']));

    await terminate(specs);
    const stale = new Map(specs.slice(0, SIZES.stale).map(({ name }) => [name, randomUUID()]));
    for (const [name, instance] of stale) {
      await operator(t.cloud).set(name, '/instance_uuid', undefined);
      await operator(t.cloud).set(name, '/instance_uuid', instance);
    }
    const second = await t.secondInstallation();
    t.cloud.proxy.resetLog();
    await second.muster.apply(specs);
    await untilAll(second, specs.length, 'Blocked');
    for (const spec of specs) {
      const { problem, failures } = await second.status(refOf(spec));
      const instance = stale.get(spec.name);
      assert.deepEqual(Object.keys(failures), [instance ? 'NodeAssociated' : 'ForeignOwner']);
      assert.match(problem!.message, new RegExp(instance ?? 'of installation'));
    }
    assert.deepEqual(t.cloud.proxy.writes(), []);
    await second.muster.apply(specs, { adopt: true });
    assert.deepEqual(await untilAllActive(second, specs.length), ids);
    assert.equal(t.cloud.proxy.count({ path: /\/states\// }), 0);
  });

  it('never has more nodes in transition than the cap, across a worker kill and an Ironic restart', async () => {
    const { rush, cap } = SIZES;
    const t = await startMuster({ processes: true, workerOptions: { maxHosts: cap } });
    // The count can rise only by a verb, so it is taken after each.
    const counts: number[] = [];
    t.cloud.proxy.on(VERBS, {
      name: 'count the nodes in transition',
      async run({ forward }) {
        const reply = await forward();
        await t.cloud.nodes().then(
          (nodes) => counts.push(nodes.filter(isMoving).length),
          () => undefined,
        );
        return reply;
      },
    });
    await t.muster.apply(fleet(t, rush, { driverInfo: { lab_delay: onLab ? 6 : 1 } }));
    await eventually(() => counts.length >= cap, LONG);
    await t.worker.kill();
    await t.startWorker();
    await eventually(() => verbsSent(t.cloud).filter((verb) => verb === 'active').length >= cap, LONG);
    await t.cloud.stopService('ironic');
    await t.cloud.startService('ironic');

    await untilAllActive(t, rush);
    const most = Math.max(...counts);
    assert.ok(most > 1 && most <= cap, `${most} at once`);
    assert.deepEqual(await t.reserved(), {});
  });
});
