// History and rollback, logs, reboot, replace and `policy.keepFailed`.
import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { deleteToNothing, idsByName, LONG, peakServers, serverNames, untilMembersReady } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, shareMuster, untilProblem } from '../support/suite.js';
import { NO_PROXY, startWebhook } from '../support/webhook.js';

const actionNamed = (name: string) =>
  ({ service: 'compute', method: 'POST', path: /\/action$/, where: ({ body }) => name in body }) as const;
const [CONSOLE, REBOOT] = [actionNamed('os-getConsoleOutput'), actionNamed('reboot')];

describe('the upkeep of servers and pools', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), { workerOptions: { env: NO_PROXY } });
  const storyOf = async (ref: string) => (await t.muster.explain(ref)).story;
  const asActor = (MUSTER_ACTOR: string, ...args: string[]) => t.cli(args, { env: { MUSTER_ACTOR } });

  it('tells who changed what, across a new run, and rolls back', async () => {
    const first = poolSpec('ci', 1, { userData: 'password: first-secret' });
    const { ref } = await applyUntilReady(t, first);
    await assert.rejects(t.muster.rollback(ref), /has no earlier revision/);
    await t.muster.apply(poolSpec('ci', 1, { flavor: 'small', userData: 'password: other-secret' }));
    await t.muster.scale(ref, 3);
    await asActor('deploy-bot', 'scale', ref, '2');
    await t.muster.refresh(ref);

    const history = await t.muster.history(ref);
    assert.deepEqual(
      history.map(({ revision, action, changes }) => [revision, action, changes.map(({ key }) => key)]),
      [
        [1, 'apply', []],
        [2, 'apply', ['server.flavor', 'server.userData']],
        [4, 'scale', ['replicas']],
      ],
    );
    assert.deepEqual([history[2]!.by, history[2]!.changes], ['deploy-bot', [{ key: 'replicas', from: 1, to: 2 }]]);
    const { stdout } = await t.cli(['history', ref]);
    assert.match(stdout, /server\.flavor: tiny -> small/);
    assert.doesNotMatch(stdout, /-secret/);
    await assert.rejects(t.muster.history('server/ci-0'), /no revisions of its own/);
    await assert.rejects(t.muster.rollback(ref, { to: 3 }), /no revision 3/);
    await assert.rejects(t.muster.rollback(ref, { from: 2 }), /changed meanwhile/);

    const unasked = await t.cli(['rollback', ref, '--to', '1']);
    assert.deepEqual([unasked.code, (await serverNames(t)).length], [2, 2]);
    assert.equal((await asActor('on-call', 'rollback', ref, '--to', '1', '--replace', '--yes')).code, 0);
    assert.deepEqual(await t.muster.spec(ref), first);
    assert.deepEqual(
      (await t.cloud.servers()).map(({ flavor }) => flavor.original_name),
      ['tiny'],
    );
    const { by, changed } = (await storyOf(ref)).find(({ revision }) => revision === 5)!;
    assert.deepEqual([by, changed], ['on-call', ['replicas', 'server.flavor', 'server.userData']]);
    await deleteToNothing(t, ref);
  });

  it("reads a server's console, reboots the server once, and replaces it once", async () => {
    const { ref, serverId } = await applyUntilReady(t, serverSpec('web'));
    const { lines, saved } = await t.muster.logs(ref);
    assert.deepEqual([lines.length, saved], [3, undefined]);
    assert.equal((await t.cli(['logs', ref, '--tail', '1'])).stdout, `${lines[2]}\n`);

    await t.cloud.serverAction(serverId!, { 'os-stop': null });
    await eventually(async () => (await t.cloud.server(serverId!)).status === 'SHUTOFF');
    await assert.rejects(t.muster.reboot(ref), /vm_state stopped.*needs --hard/);
    t.cloud.proxy.on(REBOOT, fault.forwardThenAnswer(502));
    await assert.rejects(t.muster.reboot(ref, { hard: true }), /may be rebooting all the same/);
    await eventually(async () => (await t.cloud.server(serverId!)).status === 'ACTIVE');
    assert.equal(t.cloud.proxy.count(REBOOT), 2);
    t.cloud.proxy.clear();
    assert.equal((await t.cli(['reboot', ref])).code, 0);
    await eventually(async () => (await t.cloud.server(serverId!)).status === 'ACTIVE');

    assert.equal((await t.cli(['replace', ref, '--server-id', serverId!, '--yes'])).code, 0);
    const { web: newId } = await idsByName(t);
    assert.notEqual(newId, serverId);
    await assert.rejects(t.muster.replace(ref, { serverId }), new RegExp(`has server ${newId} now`));
    assert.deepEqual(await serverNames(t), ['web']);
    await deleteToNothing(t, ref);
  });

  it('calls off a replacement whose image is gone, and does not make it later', async () => {
    const image = t.cloud.unique('base');
    const imageId = await t.cloud.addImage(image);
    const { ref, serverId } = await applyUntilReady(t, serverSpec('web', { image }));
    await t.cloud.deleteImage(imageId);
    await t.muster.replace(ref);
    await eventually(async () => (await storyOf(ref)).some(({ text }) => text.includes('replacement is called off')));
    await t.cloud.addImage(image);
    assert.equal((await t.until(ref, 'Ready')).serverId, serverId);
    await deleteToNothing(t, ref);
  });

  it("replaces a member before removing it, and the pool's story tells of members that went", async () => {
    const { ref } = await applyUntilReady(t, poolSpec('web', 2));
    const before = await idsByName(t);
    t.cloud.proxy.resetLog();
    assert.equal((await asActor('pager', 'replace', ref, '--server-id', before['web-0']!, '--yes')).code, 0);
    assert.deepEqual([await serverNames(t), peakServers(t, 2)], [['web-1', 'web-2'], { peak: 3, trough: 2 }]);
    await asActor('on-call', 'delete', 'server/web-1', '--yes');
    await eventually(async () => (await storyOf(ref)).some(({ text }) => text.endsWith('former web-1.')));

    const told = (await storyOf(ref)).filter(({ text }) => /web-\d/.test(text));
    assert.deepEqual(
      told.map(({ text, by }) => [text.replace(/ \(server [\w-]+\)/, ''), by]),
      [
        ['Asked to replace web-0.', 'pager'],
        ['web-2 is Ready, in place of the former web-0.', undefined],
        ['Removing web-0 as outdated.', undefined],
        ['Asked to delete web-1.', 'on-call'],
        [`${(await serverNames(t))[0]} is Ready, in place of the former web-1.`, undefined],
      ],
    );
    await deleteToNothing(t, ref);
  });

  it('saves the console of a server that fails after it has booted, without secrets, and keeps it for keepFailed', async () => {
    const hook = await startWebhook({ ready: 400, remove: 200 });
    await t.secrets.write('join', 'open-sesame-42');
    const output = '\u001b[31mjoining with open-\u001b[0msesame-42\r\n\u0007no route to host\r\n';
    t.cloud.proxy.on(
      CONSOLE,
      fault.transform(() => ({ output })),
    );
    const specWith = (keepFailed?: string) =>
      serverSpec('app', { register: hook.plain }, { maxAttempts: 1, keepFailed });
    const ref = 'server/app';
    await t.muster.apply(specWith('1h'));
    const { serverId, keptUntil, problem } = await t.until(ref, 'Failed');
    assert.equal(problem?.reason, 'RegistrationFailed');
    assert.ok(Date.parse(keptUntil!) - Date.now() > 50 * 60_000);
    // It is out of its registries and is counted once.
    assert.deepEqual([await idsByName(t), hook.of('remove').length, await t.reserved()], [{ app: serverId }, 1, {}]);
    assert.equal((await t.muster.logs(ref)).saved, undefined);

    await t.muster.refresh(ref);
    await t.muster.apply(specWith('1ms'));
    await t.until(ref, (status) => !status.keptUntil);
    await eventually(async () => !Object.values(await idsByName(t)).includes(serverId!));
    await t.until(ref, (status) => status.phase === 'Failed' && !status.serverId);
    const log = await t.muster.logs(ref);
    assert.deepEqual([log.lines, log.saved], [['joining with ***', 'no route to host'], true]);
    assert.doesNotMatch(await t.histories(), /sesame/);
    await deleteToNothing(t, ref);
  });

  it("keeps one failed member at a time, within the pool's size", async () => {
    const answers = { ready: 400, remove: 200 };
    const hook = await startWebhook(answers);
    const ref = 'pool/ci';
    await t.muster.apply(poolSpec('ci', 3, { register: hook.plain }, { keepFailed: '1h' }));
    await eventually(() => hook.of('ready').length > 3);
    answers.ready = 200;
    const { replicas, problem } = await untilProblem(t, ref, 'FailedServerKept');
    assert.deepEqual([replicas?.ready, (await serverNames(t)).length, peakServers(t, 0).peak], [2, 3, 3]);
    const kept = await t.muster.get(problem.message.split(' ')[0]!);
    assert.ok(kept.keptUntil && Object.values(await idsByName(t)).includes(kept.serverId!));
    assert.equal((await t.muster.logs(ref)).lines.length, 3);

    await t.muster.scale(ref, 2);
    await t.muster.wait(kept.ref, { for: 'deleted', ...LONG });
    await untilMembersReady(t, ref, 2);
    assert.equal((await serverNames(t)).length, 2);
    await deleteToNothing(t, ref);
  });
});
