// What users of other provisioners have met in Nova. Each case stands for a kind of fault.
import assert from 'node:assert/strict';
import { editServers, refusal, SERVER_READS } from '../support/answers.js';
import type { Server } from '../support/cloud.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { audits, deleteToNothing, SAFE_SETTLE, SERVER_DELETE, SERVER_LIST, serverNames } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, AUDITED, reasonsMet, resetQuota, shareMuster, untilProblem } from '../support/suite.js';

const stillBuilding = editServers((server) => server.status === 'ACTIVE' && (server.status = 'BUILD'));

describe('field cases: Nova', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), AUDITED);
  const held = async () => (await t.cloud.servers()).map(({ id }) => id);

  it('create answers 503 yet builds the server', async () => {
    t.cloud.proxy.on(SERVER_CREATE, fault.forwardThenAnswer(503));
    const { serverId } = await applyUntilReady(t, serverSpec('doubted', {}, { settle: SAFE_SETTLE }));
    assert.deepEqual([await held(), t.cloud.proxy.creates().length], [[serverId], 1]);
    await deleteToNothing(t, 'server/doubted');
  });

  it('new server missing from the list', async () => {
    const stranger = await t.cloud.createServer('stranger');
    const omit = fault.transform<{ servers: Server[] }>((list) => {
      list.servers = list.servers.filter(({ name }) => name !== 'unlisted');
    });
    t.cloud.proxy.on(SERVER_LIST, omit);
    const { serverId } = await applyUntilReady(t, serverSpec('unlisted'));
    await audits(t, 2);
    assert.equal((await t.status('server/unlisted')).phase, 'Ready');
    assert.deepEqual([(await held()).sort(), t.cloud.proxy.creates().length], [[serverId, stranger.id].sort(), 1]);
    t.cloud.proxy.clear();
    await t.cloud.deleteServer(stranger.id);
    await deleteToNothing(t, 'server/unlisted');
  });

  it('proxy answers 404 to everything', async () => {
    const { serverId } = await applyUntilReady(t, serverSpec('hidden'));
    // Even Nova's own words do not count while its list fails as well.
    const outage = t.cloud.proxy.on({ service: 'compute' }, refusal(404, 'itemNotFound', 'Not found.'));
    await t.muster.delete('server/hidden');
    assert.equal((await untilProblem(t, 'server/hidden', 'CloudUnavailable')).phase, 'Deleting');
    assert.deepEqual(await held(), [serverId]);
    outage.remove();
    await deleteToNothing(t, 'server/hidden');
  });

  it('name filter is a regex', async () => {
    const names = ['old-web-1', 'web-1', 'web-10'];
    const strangers = await Promise.all(names.map((name) => t.cloud.createServer(name)));
    t.cloud.proxy.on(SERVER_CREATE, fault.forwardThenAnswer(504));
    const { serverId } = await applyUntilReady(t, serverSpec('web-1', {}, { settle: SAFE_SETTLE }));
    await t.muster.delete('server/web-1');
    await t.muster.wait('server/web-1', { for: 'deleted' });

    assert.deepEqual((await held()).sort(), strangers.map(({ id }) => id).sort());
    const deleted = t.cloud.proxy.requests(SERVER_DELETE).map(({ path }) => path);
    assert.deepEqual(deleted, [`/servers/${serverId}`]);
    await Promise.all(strangers.map(({ id }) => t.cloud.deleteServer(id)));
  });

  it('ERROR that heals', async () => {
    await applyUntilReady(t, poolSpec('shaky', 1));
    const [id] = await held();
    await t.cloud.setServerState(id!, 'error');
    assert.equal((await untilProblem(t, 'server/shaky-0', 'ServerError')).phase, 'Degraded');
    await t.cloud.setServerState(id!, 'active');
    await t.until('server/shaky-0', 'Ready');
    assert.deepEqual([await held(), t.cloud.proxy.writes().length], [[id], 1]);
    await deleteToNothing(t, 'pool/shaky');
  });

  it('slow BUILD counted as failure', async () => {
    t.cloud.proxy.on(SERVER_READS, stillBuilding);
    await t.muster.apply(serverSpec('slow', {}, { buildTimeout: '500ms', maxAttempts: 1 }));
    const { problem, failures } = await t.until('server/slow', 'Failed');
    assert.deepEqual([failures, problem?.fault], [{ BuildTimeout: 1 }, undefined]);
    assert.match(`${problem?.message} ${problem?.remedy}`, /still building, with no fault.*buildTimeout/);
    await deleteToNothing(t, 'server/slow');
  });

  it('ACTIVE with task_state deleting', async () => {
    const { serverId } = await applyUntilReady(t, serverSpec('stuck', {}, { deleteTimeout: '500ms' }));
    const deleting = editServers((server) => (server['OS-EXT-STS:task_state'] = 'deleting'));
    t.cloud.proxy.on(SERVER_READS, deleting);
    t.cloud.proxy.on(SERVER_DELETE, fault.answer(204, ''));
    assert.match((await t.until('server/stuck', 'Degraded')).problem!.message, /being deleted/);

    await t.muster.delete('server/stuck');
    const { phase, problem } = await untilProblem(t, 'server/stuck', 'DeleteStuck');
    assert.deepEqual([phase, await held()], ['Deleting', [serverId]]);
    assert.match(problem.message, /ACTIVE, deleting/);
    t.cloud.proxy.clear();
    await deleteToNothing(t, 'server/stuck');
  });

  it('DELETED a moment before it is gone', async () => {
    await applyUntilReady(t, serverSpec('fading', {}, { deleteTimeout: '500ms' }));
    t.cloud.proxy.on(
      SERVER_READS,
      editServers((server) => t.cloud.proxy.count(SERVER_DELETE) > 0 && (server.status = 'DELETED')),
    );
    t.cloud.proxy.on(SERVER_DELETE, fault.answer(204, ''));
    await t.muster.delete('server/fading');
    assert.match((await untilProblem(t, 'server/fading', 'DeleteStuck')).problem.message, /still there \(DELETED/);
    t.cloud.proxy.clear();
    await deleteToNothing(t, 'server/fading');
  });

  it('delete waits behind create', async () => {
    t.cloud.proxy.on(SERVER_READS, stillBuilding);
    await t.muster.apply(serverSpec('endless'));
    await t.until('server/endless', ({ step }) => step?.startsWith('Poll'));
    assert.deepEqual(await serverNames(t), ['endless']);
    await deleteToNothing(t, 'server/endless');
  });

  it('load balancer errors while polling', async () => {
    const faults = [fault.answer(408), fault.answer(502), fault.drop('before')];
    const polls = { ...SERVER_LIST, where: ({ query }) => 'changes-since' in query };
    const outage = t.cloud.proxy.on(polls, () => faults.shift() ?? fault.answer(504));
    await t.muster.apply(serverSpec('polled'));
    const { problem, serverId } = await t.until('server/polled', ({ problem }) => problem?.message.includes('504'));
    assert.deepEqual([problem?.reason, problem?.fault], ['CloudUnavailable', '504 Gateway Timeout']);

    outage.remove();
    await t.until('server/polled', 'Ready');
    assert.deepEqual([await held(), t.cloud.proxy.writes().length], [[serverId], 1]);
    await deleteToNothing(t, 'server/polled');
  });

  it('quota of -1', async () => {
    await resetQuota(t, { cores: -1, ramMb: -1, instances: 0 });
    const { cores, instances } = await t.muster.quota('test');
    assert.deepEqual([cores.limit, instances.limit], [null, 0]);
    await t.muster.apply(serverSpec('limited'));
    assert.match((await t.until('server/limited', 'Waiting')).problem!.message, /limited by instances \([^)]*\)\.$/);
    assert.deepEqual(t.cloud.proxy.writes(), []);

    await t.cloud.setQuota({ instances: -1 });
    await t.until('server/limited', 'Ready');
    assert.deepEqual(await serverNames(t), ['limited']);
    await deleteToNothing(t, 'server/limited');
  });

  it('duplicate names', async () => {
    const ids = await Promise.all([t.cloud.addImage('twice'), t.cloud.addImage('twice')]);
    await t.muster.apply(serverSpec('vague', { image: 'twice' }));
    const { problem } = await untilProblem(t, 'server/vague', 'AmbiguousName');
    assert.ok(ids.every((id) => problem.message.includes(id)));
    assert.deepEqual(t.cloud.proxy.writes(), []);

    await t.cloud.deleteImage(ids[0]);
    const { serverId } = await t.until('server/vague', 'Ready');
    assert.equal(((await t.cloud.server(serverId!)).image as { id: string }).id, ids[1]);
    assert.deepEqual([...new Set(await reasonsMet(t, 'server/vague'))], ['AmbiguousName']);

    // An admin sees the groups of every project.
    const own = await t.cloud.addSecurityGroup('ssh');
    await t.cloud.session('other').create('network', '/security-groups', 'security_group', { name: 'ssh' });
    const { items } = await t.muster.plan({ ...serverSpec('scoped', { securityGroups: ['ssh'] }), cloud: 'admin' });
    assert.equal(items[0]?.resolved.find(({ key }) => key === 'securityGroups')?.id, own);
    await deleteToNothing(t, 'server/vague');
  });
});
