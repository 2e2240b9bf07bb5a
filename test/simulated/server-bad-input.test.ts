import assert from 'node:assert/strict';
import { applyUpdate } from '../../protocol/messages.js';
import { WORKFLOWS } from '../../protocol/workflows.js';
import { startMuster } from '../support/muster.js';
import { provision, readyServer, remove, untilProblem } from '../support/server-checks.js';
import { poolSpec, serverSpec } from '../support/specs.js';

const { type, taskQueue } = WORKFLOWS.Server;
const refusedFor = (pattern) => (error) => {
  assert.equal(error.cause.type, 'Refused');
  assert.match(error.cause.message, pattern);
  return true;
};

describe('a server that is started by hand', () => {
  it('fails with what is wrong with its input, before it calls the cloud', async () => {
    const t = await startMuster();
    const web = serverSpec('web');
    const { flavor, ...withoutFlavor } = web.server;
    const mistakes = [
      [[], /must be a spec/],
      [['web'], /must be a spec/],
      [[{}], /kind/],
      [[[web]], /spec/],
      [[{ ...web, server: undefined }], /server/],
      [[{ ...web, server: { ...withoutFlavor, flavour: flavor } }], /flavour.*flavor/],
      [[{ ...web, policy: { settle: 'soon' } }], /policy\.settle/],
      [[{ ...web, server: { ...web.server, userData: { file: 'boot.yaml' } } }], /userData/],
      [[poolSpec('web', 1)], /must be Server/],
      [[{ ...web, name: 'db' }], /workflow id must be server\/db/],
    ];
    for (const [args, pattern] of mistakes) {
      const result = t.temporal.workflow.execute(type, { taskQueue, workflowId: 'server/web', args });
      await assert.rejects(result, refusedFor(pattern), JSON.stringify(args));
    }
    await assert.rejects(t.muster.get('server/web'), { message: /workflow id must be/ });
    assert.equal(t.cloud.proxy.count(), 0);

    const workflow = await t.temporal.workflow.start(type, { taskQueue, workflowId: 'server/web', args: [web] });
    await readyServer(t, 'web');
    const update = (request) => workflow.executeUpdate(applyUpdate, { args: [request] });
    await assert.rejects(update(null), refusedFor(/takes \{spec/));
    await assert.rejects(update({ spec: { ...web, polcy: {} } }), refusedFor(/polcy.*policy/));
    assert.deepEqual(
      (await t.muster.list()).map(({ ref, phase }) => [ref, phase]),
      [['server/web', 'Ready']],
    );
  });

  it('is Blocked by an unknown cloud until clouds.yaml has it, and can be deleted without it', async () => {
    const t = await startMuster();
    const elsewhere = (name) => ({ ...serverSpec(name), cloud: 'elsewhere' });
    await t.muster.apply([elsewhere('web'), elsewhere('typo')]);
    const { problem } = await untilProblem(t, 'web', 'CloudNotConfigured', 'Blocked');
    assert.match(problem.message, /elsewhere/);
    await remove(t, 'typo');

    await t.cloud.editClouds((clouds) => (clouds.elsewhere = clouds.test));
    await provision(t, elsewhere('web'));
    assert.equal(t.cloud.proxy.creates().length, 1);
  });
});
