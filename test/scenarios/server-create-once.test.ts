import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { falseReply } from '../support/fault-proxy-faults.js';
import { startMuster } from '../support/muster.js';
import {
  assertNothingRemains,
  createOf,
  logLines,
  readyServer,
  remove,
  serversNamed,
  untilProblem,
} from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';

/** For a create that never arrives, which is sent again only after `settle`. */
const SOON = { settle: '2s' };

const forwarded = (t, name) => t.cloud.proxy.requests(createOf(name)).map((request) => request.forwarded);

/** A gateway that sits on a create: `giveUp` answers it with 504, and `forward` passes it on to Nova all the same. */
function slowGateway(t, name) {
  let exchange;
  const run = (held) => (exchange = held).released().then(() => falseReply(504));
  const rule = t.cloud.proxy.on(createOf(name), { name: 'answer 504, forward later', run }, { times: 1 });
  const reached = () => eventually(() => rule.held === 1);
  return {
    reached,
    giveUp: () => reached().then(() => rule.release()),
    forward: async () => assert.equal((await exchange.forward()).status, 202),
  };
}

describe('a create whose answer is lost', () => {
  it('ends in one server after a 504, whether it arrived, never did, or does so late', async () => {
    const t = await startMuster();
    const { proxy } = t.cloud;
    proxy.on(createOf('arrived'), fault.forwardThenAnswer(504), { times: 1 });
    const gateways = { slow: slowGateway(t, 'slow'), late: slowGateway(t, 'late') };
    await t.muster.apply([serverSpec('arrived'), serverSpec('slow'), serverSpec('late', {}, SOON)]);
    await Promise.all([gateways.slow.giveUp(), gateways.late.giveUp()]);

    const [, late] = await Promise.all([readyServer(t, 'arrived'), readyServer(t, 'late')]);
    assert.deepEqual([forwarded(t, 'arrived'), forwarded(t, 'late')], [[1], [0, 1]]);

    const { problem, failures } = await untilProblem(t, 'slow', 'CloudUnavailable');
    assert.match(problem.message, /not known whether/);
    assert.deepEqual(failures, { CloudUnavailable: 1 });
    assert.equal(logLines(t, 'slow')[0].reason, 'CloudUnavailable');
    assert.equal((await t.reserved()).cores, 1);
    await gateways.slow.forward();
    await readyServer(t, 'slow');
    assert.deepEqual(forwarded(t, 'slow'), [1]);

    // Later than `settle`, so it makes a twin, which audit finds.
    await gateways.late.forward();
    await eventually(async () => (await serversNamed(t, 'late')).length === 1);
    assert.equal((await readyServer(t, 'late')).id, late.id);
  });

  it('leaves nothing when the server is deleted meanwhile, even if it arrives after the end', async () => {
    const t = await startMuster();
    const gateways = { slow: slowGateway(t, 'slow'), late: slowGateway(t, 'late') };
    await t.muster.apply([serverSpec('slow'), serverSpec('late', {}, SOON)]);
    for (const [name, gateway] of Object.entries(gateways)) {
      await gateway.reached();
      await t.muster.delete(`server/${name}`);
      await gateway.giveUp();
    }

    await remove(t, 'late');
    assert.equal((await t.status('server/slow')).phase, 'Deleting');
    await Promise.all([gateways.slow.forward(), gateways.late.forward()]);
    await remove(t, 'slow');
    await eventually(() => t.cloud.assertEmpty());
    await assertNothingRemains(t);
  });

  it('ends in one server after a SIGKILL, whether it arrived before, after or never', async () => {
    const t = await startMuster({ processes: true });
    const hold = (name, when) => t.cloud.proxy.on(createOf(name), fault.hold(when), { times: 1 });
    const holds = { before: hold('before', 'after'), after: hold('after', 'before'), never: hold('never', 'before') };
    await t.muster.apply([serverSpec('before'), serverSpec('after'), serverSpec('never', {}, SOON)]);
    await eventually(() => Object.values(holds).every(({ held }) => held === 1));
    await t.worker.kill();
    await t.startWorker({ inProcess: true });

    await untilProblem(t, 'after', 'WorkerLost');
    holds.after.release();
    const names = Object.keys(holds);
    await Promise.all(names.map((name) => readyServer(t, name)));
    assert.deepEqual(
      names.map((name) => forwarded(t, name)),
      [[1], [1], [0, 1]],
    );
    assert.deepEqual(await t.reserved(), {});
  });
});
