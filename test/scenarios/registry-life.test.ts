import assert from 'node:assert/strict';
import { editServers, refusal, SERVER_READS } from '../support/answers.js';
import { eventually } from '../support/eventually.js';
import { startMuster } from '../support/muster.js';
import { audits, deleteToNothing, idsByName, serverNames, untilMembersReady } from '../support/pools.js';
import { recordingRegistry } from '../support/registry.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, untilProblem } from '../support/suite.js';

const LISTED = { register: { custom: { racks: {} } } };
const PREPARED = { ...LISTED, userData: { template: 'join ${muster.racks.token}' } };

async function start() {
  const racks = recordingRegistry();
  const t = await startMuster({ workerOptions: { registries: { racks: racks.registry } } });
  return { t, racks };
}

describe("a registry's part in a machine's life", () => {
  it('prepares a value for each attempt, withdraws it at the rollback, and keeps it out of the history', async () => {
    const { t, racks } = await start();
    racks.says.register = () => (racks.tokens.length < 2 ? { notYet: 'No agent has called.' } : undefined);
    const alive: string[] = [];
    racks.says.afterDelete = async (id) =>
      alive.push(...Object.values(await idsByName(t)).filter((other) => other === id));
    await applyUntilReady(t, serverSpec('web', PREPARED, { registerTimeout: '1s' }));
    const { story } = await t.muster.explain('server/web');
    assert.match(
      story.find(({ reason }) => reason === 'RegistrationTimeout')!.text,
      /racks did not accept the server in 1s\. \(No agent/,
    );
    const sent = t.cloud.proxy.creates().map(({ body }) => atob(body.server.user_data));
    assert.deepEqual(sent, [`join ${racks.tokens[0]}`, `join ${racks.tokens[1]}`]);

    await deleteToNothing(t, 'server/web');
    const life = (reason) => [
      'prepare web',
      'register web',
      `deregister web ${reason}`,
      'withdraw web',
      `afterDelete web ${reason}`,
    ];
    assert.deepEqual([racks.story('web'), alive], [[...life('failed'), ...life('deleted')], []]);
    assert.doesNotMatch([await t.histories(), ...t.logs()].join(), /planted-token/);
  });

  it('withdraws a value whose server Nova refused, and blanks it in the words of Nova', async () => {
    const { t, racks } = await start();
    t.cloud.proxy.on(
      { service: 'compute', method: 'POST', path: '/servers' },
      refusal(400, 'badRequest', 'Bad data: join planted-token-0'),
    );
    racks.registry.prepare = async () => ({ token: 'planted-token-0' });
    await t.muster.apply(serverSpec('web', PREPARED, { maxAttempts: 1 }));
    assert.equal((await t.until('server/web', 'Failed')).problem?.fault, 'Bad data: join ***');
    assert.deepEqual(racks.calls, ['withdraw web']);
  });

  it('drains a machine that may have joined at boot, although it was never registered', async () => {
    const { t, racks } = await start();
    const polls = t.cloud.proxy.on(
      SERVER_READS,
      editServers((server) => (server.status = 'BUILD')),
    );
    await t.muster.apply(serverSpec('web', PREPARED));
    await t.until('server/web', ({ serverId }) => serverId);
    racks.says.deregister = () => void polls.remove();
    await deleteToNothing(t, 'server/web');
    assert.deepEqual(racks.calls, ['prepare web', 'deregister web deleted', 'withdraw web', 'afterDelete web deleted']);
  });

  it('lets no registry that hangs keep other servers from being created', async () => {
    const racks = recordingRegistry();
    racks.registry.prepare = () => new Promise(() => undefined);
    const t = await startMuster({ workerOptions: { registries: { racks: racks.registry }, maxCreates: 1 } });
    await t.muster.apply(serverSpec('slow', PREPARED, { settle: '8s' }));
    assert.match((await untilProblem(t, 'server/slow', 'RegistrationFailed')).problem.message, /^racks was too slow/);
    await applyUntilReady(t, serverSpec('web'));
    assert.deepEqual(await serverNames(t), ['web']);
  });

  it('names bad options, and a value that nothing prepares, before any server is made', async () => {
    const { t, racks } = await start();
    const problemOf = async (template) => (await t.muster.plan(serverSpec('web', template))).items[0].problem;
    assert.equal(
      (await problemOf({ register: { custom: { racks: { rack: 'nowhere' } } } }))?.fault,
      'There is no such rack.',
    );
    await t.muster.apply(serverSpec('typo', { ...LISTED, userData: { template: '${muster.racks.tokn}' } }));
    assert.match(
      (await untilProblem(t, 'server/typo', 'RegistrationFailed')).problem.message,
      /named tokn\. It gave: token\./,
    );
    delete racks.registry.prepare;
    assert.match((await problemOf(PREPARED))!.message, /asks registry racks for a value, but it prepares none/);
    assert.deepEqual(t.cloud.proxy.writes(), []);
  });

  it('replaces a machine that a registry finds unhealthy, and counts ERROR towards the same brake', async () => {
    const { t, racks } = await start();
    await applyUntilReady(t, poolSpec('ci', 3, LISTED, { unhealthyAfter: '1h' }));
    const before = await idsByName(t);
    await t.cloud.setServerState(before['ci-1'], 'error');
    racks.says.health = (name) => (name === 'ci-0' ? { unhealthy: 'Its disk is full.' } : 'healthy');
    assert.equal((await untilProblem(t, 'pool/ci', 'TooManyUnhealthy')).problem.fault, 'ci-0: Its disk is full.');

    // A registry that cannot tell gives no ground for a replacement.
    racks.says.health = () => assert.fail('It is down.');
    await t.muster.apply(poolSpec('ci', 3, LISTED, { unhealthyAfter: '1s' }));
    await t.muster.delete('server/ci-1');
    await t.until('pool/ci', ({ replicas }) => replicas?.ready === 2);
    await audits(t, 4);
    assert.equal((await idsByName(t))['ci-0'], before['ci-0']);

    racks.says.health = (name) =>
      name === 'ci-0' && racks.story(name).length === 1 ? { unhealthy: 'Still full.' } : 'healthy';
    await untilMembersReady(t, 'pool/ci', 3);
    assert.notEqual((await idsByName(t))['ci-0'], before['ci-0']);
    assert.deepEqual(racks.story('ci-0'), [
      'register ci-0',
      'deregister ci-0 unhealthy',
      'afterDelete ci-0 unhealthy',
      'register ci-0',
    ]);

    racks.calls.length = 0;
    racks.says.register = () => 'not-yet';
    racks.says.health = (name) => (name === 'ci-2' && racks.calls.length === 0 ? 'unregistered' : 'healthy');
    await t.until('pool/ci', ({ replicas }) => replicas?.ready === 2);
    await eventually(() => racks.calls.length > 0);
    racks.says.register = () => undefined;
    await untilMembersReady(t, 'pool/ci', 3);
    assert.deepEqual([racks.story('ci-2'), (await idsByName(t))['ci-2']], [['register ci-2'], before['ci-2']]);
  });

  it('gives the last of many unhealthy machines time to recover too', async () => {
    const { t, racks } = await start();
    await applyUntilReady(t, poolSpec('ci', 2, LISTED, { unhealthyAfter: '1h' }));
    const before = await idsByName(t);
    racks.says.health = () => ({ unhealthy: 'No word from it.' });
    await untilProblem(t, 'pool/ci', 'TooManyUnhealthy');
    await t.muster.apply(poolSpec('ci', 2, LISTED, { unhealthyAfter: '1s' }));
    await eventually(async () => (await t.histories()).split(/replaceable\\":true/).length > 4);
    await t.muster.apply(poolSpec('ci', 2, LISTED, { unhealthyAfter: '1h' }));

    racks.says.health = (name) => (name === 'ci-0' ? 'healthy' : { unhealthy: 'No word from it.' });
    await untilProblem(t, 'pool/ci', 'NodeUnhealthy');
    await audits(t, 2);
    assert.deepEqual([await idsByName(t), t.cloud.proxy.writes().length], [before, 2]);
  });

  it('adds nothing to the history while a drain goes on, through a new run too', async () => {
    const { t, racks } = await start();
    await applyUntilReady(t, serverSpec('web', LISTED));
    racks.says.deregister = () => ({ notYet: 'A job is running.' });
    await t.muster.delete('server/web');
    const draining = ({ step }) => step === 'Wait for racks to drain it: A job is running.';
    const events = async () => (await t.temporal.workflow.getHandle('server/web').describe()).historyLength;
    const afterCalls = async (count: number) => {
      const target = racks.calls.length + count;
      await eventually(() => racks.calls.length >= target);
      return events();
    };
    await t.until('server/web', draining);
    assert.equal(await afterCalls(1), await afterCalls(3));

    const { runId } = await t.temporal.workflow.getHandle('server/web').describe();
    await t.muster.refresh('server/web');
    await eventually(async () => (await t.temporal.workflow.getHandle('server/web').describe()).runId !== runId);
    await t.until('server/web', draining);
    racks.says.deregister = () => undefined;
    await deleteToNothing(t, 'server/web');
  });

  it('calls off the drain of a rollout that is taken back, and of a replacement', async () => {
    const { t, racks } = await start();
    const [old, newer] = [LISTED, { ...LISTED, flavor: 'small' }];
    await Promise.all([applyUntilReady(t, poolSpec('ci', 1, old)), applyUntilReady(t, serverSpec('web', old))]);
    const before = await idsByName(t);
    racks.says.deregister = (name) => (name in before ? 'not-yet' : undefined);
    await t.muster.apply([poolSpec('ci', 1, newer), serverSpec('web', newer)], { replace: true });
    for (const name of ['ci-0', 'web']) await t.until(`server/${name}`, ({ step }) => step?.includes('drain'));

    await t.muster.apply([poolSpec('ci', 1, old), serverSpec('web', old)], { replace: true });
    await Promise.all([untilMembersReady(t, 'pool/ci', 1), t.until('server/web', 'Ready')]);
    assert.deepEqual(await idsByName(t), before);
    for (const name of ['ci-0', 'web']) {
      assert.deepEqual(racks.story(name), [`register ${name}`, `deregister ${name} outdated`, `register ${name}`]);
    }
  });

  it('does not call off a drain that a person has asked for too', async () => {
    const { t, racks } = await start();
    await applyUntilReady(t, poolSpec('ci', 1, LISTED));
    const before = await idsByName(t);
    racks.says.deregister = () => 'not-yet';
    await t.muster.scale('pool/ci', 0);
    await t.until('server/ci-0', ({ step }) => step?.includes('drain'));
    await t.muster.delete('server/ci-0');
    await t.muster.scale('pool/ci', 1);
    await audits(t, 2);
    racks.says.deregister = () => undefined;
    await eventually(async () => (await idsByName(t))['ci-0'] !== before['ci-0']);
    await untilMembersReady(t, 'pool/ci', 1);
    assert.deepEqual([await serverNames(t), racks.story('ci-0')[1]], [['ci-0'], 'deregister ci-0 surplus']);
  });

  it('lists a registry that fails after the delete as left behind, at drainTimeout', async () => {
    const { t, racks } = await start();
    await applyUntilReady(t, serverSpec('web', LISTED, { drainTimeout: '1s' }));
    racks.says.afterDelete = () => assert.fail('It is down.');
    await deleteToNothing(t, 'server/web');
    const { kept } = await t.muster.get('server/web');
    assert.deepEqual(
      kept?.map(({ kind, note }) => [kind, note]),
      [['racks', 'It still failed at policy.drainTimeout: It is down.']],
    );
  });

  it('keeps a registry of the first release that is named kubernetes', async () => {
    const seen: unknown[] = [];
    const kubernetes = {
      register: async (machine, options) => void seen.push([Object.keys(machine).sort().join(), options]),
      deregister: async ({ name }) => void seen.push(name),
    };
    const t = await startMuster({ workerOptions: { registries: { kubernetes } } });
    await applyUntilReady(t, serverSpec('web', { register: { custom: { kubernetes: { cluster: 'a' } } } }));
    await deleteToNothing(t, 'server/web');
    assert.deepEqual(seen, [['addresses,cloud,idempotencyKey,name,pool,serverId', { cluster: 'a' }], 'web']);
  });
});
