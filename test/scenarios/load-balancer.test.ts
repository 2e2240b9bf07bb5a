import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { addBalancer, behind, isInService, MEMBER_WRITE, serverIdOf } from '../support/load-balancer.js';
import { startMuster } from '../support/muster.js';
import { audits, deleteToNothing, LONG, untilMembersReady } from '../support/pools.js';
import { provision, remove } from '../support/server-checks.js';
import { watchService } from '../support/service-watch.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { NO_PROXY, startWebhook } from '../support/webhook.js';

describe('a server behind a load balancer', () => {
  it('is added, drained and removed, each once though every answer is lost', async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http']);
    for (const method of ['POST', 'PUT', 'DELETE']) {
      t.cloud.proxy.on({ service: 'load-balancer', method }, fault.forwardThenAnswer(504), { times: 1 });
    }
    const server = await provision(t, serverSpec('web', behind(balancer.poolIds[0])));
    const [member, ...others] = await balancer.members();
    assert.deepEqual(
      [member.name, member.address, member.protocol_port, member.subnet_id, serverIdOf(member), others],
      ['web', server.addresses['lab-net'][0].addr, 8080, balancer.subnetId, server.id, []],
    );
    assert.ok(isInService(member));

    const seen = watchService(t.cloud, balancer);
    assert.deepEqual((await remove(t, 'web')).kept ?? [], []);
    assert.deepEqual([await balancer.members(), await t.cloud.servers(), seen.cutOff], [[], [], []]);
    const [, drain, removal, ...more] = t.cloud.proxy.requests(MEMBER_WRITE);
    assert.deepEqual([drain.method, removal.method, more], ['PUT', 'DELETE', []]);
    assert.ok(removal.receivedAt - drain.receivedAt >= 5000);
  });

  it('moves to another port and pool in place without a gap, and leaves when the spec drops the balancer', async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http', 'next']);
    const { id } = await provision(t, serverSpec('web', behind('http')));
    const ports = () =>
      Promise.all(balancer.poolIds.map(async (pool) => (await balancer.members(pool)).map((m) => m.protocol_port)));
    const seen = watchService(t.cloud, balancer);

    assert.equal((await provision(t, serverSpec('web', behind('http', 9090)))).id, id);
    assert.deepEqual(await ports(), [[9090], []]);
    assert.equal((await provision(t, serverSpec('web', behind('next', 9090)))).id, id);
    assert.deepEqual(await ports(), [[], [9090]]);
    assert.deepEqual(seen, { fewest: 1, cutOff: [] });
    assert.equal((await provision(t, serverSpec('web', { networks: ['lab-net'] }))).id, id);
    assert.deepEqual(await ports(), [[], []]);
  });

  it('gets its member back when it is kept while another registry drains it', async () => {
    const t = await startMuster({ workerOptions: { env: NO_PROXY } });
    const [balancer, hook] = [await addBalancer(t.cloud, ['http']), await startWebhook({ ready: 200, remove: 409 })];
    const template = behind('http');
    await provision(t, serverSpec('web', { ...template, register: { ...template.register, ...hook.plain } }));
    await t.muster.delete('server/web');
    await t.until('server/web', ({ step }) => step === 'Wait for webhook to drain it');
    assert.deepEqual(await balancer.members(), []);

    await t.muster.delete('server/web', { keep: true });
    const { kept } = await t.until('server/web', 'Deleted');
    assert.deepEqual(
      kept?.map(({ kind, note }) => note ?? kind),
      ['loadBalancer', 'webhook', 'server'],
    );
    await balancer.until('ACTIVE');
    assert.deepEqual(
      (await balancer.members()).map((member) => [isInService(member), member.tags]),
      [[true, []]],
    );
    assert.equal(hook.of('ready').length, 2);
  });

  it('keeps its member when another installation adopts it', async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http']);
    const spec = poolSpec('web', 1, behind('http'));
    await t.muster.apply(spec);
    await untilMembersReady(t, 'pool/web', 1);
    const [member] = await balancer.members();
    await t.worker.stop();

    const later = await t.secondInstallation();
    await later.muster.apply(spec, { adopt: true });
    await untilMembersReady(later, 'pool/web', 1);
    const [adopted, ...others] = await balancer.members();
    assert.deepEqual([adopted.id, isInService(adopted), adopted.tags.length, others], [member.id, true, 2, []]);
    await later.muster.delete('pool/web');
    await later.muster.wait('pool/web', { for: 'deleted', ...LONG });
    assert.deepEqual([await balancer.members(), await t.cloud.servers()], [[], []]);
  });

  it("gives the address on the balancer's subnet, or else its first one with that address's subnet", async () => {
    const t = await startMuster();
    const [balancer, back] = await Promise.all([addBalancer(t.cloud, ['http']), t.cloud.addNetwork('back')]);
    const [both, apart] = await Promise.all([
      provision(t, serverSpec('both', behind('http', 80, ['back', 'lab-net']))),
      provision(t, serverSpec('apart', behind('http', 80, ['back']))),
    ]);
    assert.deepEqual(
      (await balancer.members()).map(({ name, address, subnet_id }) => [name, address, subnet_id]).sort(),
      [
        ['apart', apart.addresses.back[0].addr, back.subnetId],
        ['both', both.addresses['lab-net'][0].addr, balancer.subnetId],
      ],
    );
  });

  it('gets a member while Nova shows no address yet, and another when its address changes', async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http']);
    const rewrite = (from: RegExp, to: string) =>
      fault.transform((body) => JSON.parse(JSON.stringify(body).replace(from, to)));
    const late = t.cloud.proxy.on({ service: 'compute', method: 'GET' }, rewrite(/"lab-net":\[.*?\]/g, ''));
    const { addresses } = await provision(t, serverSpec('web', behind('http')));
    const { addr } = addresses['lab-net'][0];
    const memberAddresses = async () => (await balancer.members()).map(({ address }) => address).join();
    assert.deepEqual([(await t.status('server/web')).addresses, await memberAddresses()], [[], addr]);

    const seen = watchService(t.cloud, balancer);
    for (const service of ['network', 'compute'] as const) {
      t.cloud.proxy.on({ service, method: 'GET' }, rewrite(new RegExp(`"${addr}"`, 'g'), '"10.42.250.2"'));
    }
    late.remove();
    await eventually(async () => (await memberAddresses()) === '10.42.250.2');
    assert.deepEqual(seen, { fewest: 1, cutOff: [] });
  });

  it('is Ready only once the health monitor finds it online, and is replaced when it stays down', async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http'], { monitored: true });
    await t.muster.apply(poolSpec('web', 1, behind('http'), { unhealthyAfter: '1s' }));
    const newMember = (former?: string) =>
      eventually(async () =>
        (await balancer.members()).find(
          ({ id, provisioning_status }) => id !== former && provisioning_status === 'ACTIVE',
        ),
      );
    const first = await newMember();
    const waiting = await t.until('server/web-0', (status) => /health monitor/.test(JSON.stringify(status)));
    assert.equal(waiting.phase, 'Provisioning');
    await t.cloud.reportMembers(balancer.id, { [first.address]: 'UP' });
    await untilMembersReady(t, 'pool/web', 1);

    await t.cloud.reportMembers(balancer.id, { [first.address]: 'DOWN' });
    const second = await newMember(first.id);
    await t.cloud.reportMembers(balancer.id, { [first.address]: 'DOWN', [second.address]: 'UP' });
    await untilMembersReady(t, 'pool/web', 1);
    await eventually(async () => (await t.cloud.servers()).length === 1);
    assert.notEqual(serverIdOf(second), serverIdOf(first));
    assert.deepEqual((await balancer.members()).map(serverIdOf), [(await t.cloud.servers())[0].id]);
  });

  it('gets its member back when someone deletes it, and keeps a weight that someone sets', async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http']);
    const { id } = await provision(t, serverSpec('web', behind('http')));
    const [lost] = await balancer.members();
    await balancer.deleteMember(lost.id);
    const again = await eventually(async () =>
      (await balancer.members()).find((m) => m.id !== lost.id && isInService(m)),
    );
    assert.equal(serverIdOf(again), id);
    await balancer.updateMember(again.id, { weight: 7, tags: [...again.tags, 'canary'] });
    await balancer.until('ACTIVE');

    // A delete that becomes `--keep` calls the drain off.
    const removal = t.cloud.proxy.on({ service: 'load-balancer', method: 'DELETE' }, fault.answer(503));
    await t.muster.delete('server/web');
    await eventually(() => removal.hits > 0);
    assert.equal((await balancer.members())[0].weight, 0);
    const { kept } = await remove(t, 'web', { keep: true });
    assert.deepEqual(
      kept?.filter(({ kind }) => kind === 'loadBalancer').map(({ note }) => note),
      [undefined],
    );
    await balancer.until('ACTIVE');
    const [member] = await balancer.members();
    assert.deepEqual([member.id, member.weight, member.tags, isInService(member)], [again.id, 7, ['canary'], true]);
  });

  it('keeps its member when its workflow is terminated, and moves it if the next spec names another pool', async () => {
    const t = await startMuster({ workerOptions: { auditInterval: '1h' } });
    const balancer = await addBalancer(t.cloud, ['http', 'next']);
    const spec = serverSpec('web', behind('http'));
    const { id } = await provision(t, spec);
    const before = await balancer.members();
    await t.temporal.workflow.getHandle('server/web').terminate();
    assert.equal((await provision(t, spec)).id, id);
    assert.deepEqual(await balancer.members(), before);

    await t.temporal.workflow.getHandle('server/web').terminate();
    assert.equal((await provision(t, serverSpec('web', behind('next')))).id, id);
    assert.deepEqual(
      [await balancer.members(), (await balancer.members(balancer.poolIds[1])).map(serverIdOf)],
      [[], [id]],
    );
  });

  it('is replaced, and not kept after all, when it is the last of a rollout that deletes first', async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http']);
    const web = (version: string) =>
      poolSpec('web', 1, { ...behind('http'), metadata: { version } }, { maxSurge: 0, maxUnavailable: 1 });
    await t.muster.apply(web('1'));
    await t.muster.wait('pool/web', LONG);
    await t.muster.apply(web('2'), { replace: true });
    await t.until('pool/web', ({ phase, replicas }) => phase === 'Ready' && replicas?.outdated === 0);
    const [server, ...others] = await t.cloud.servers();
    assert.deepEqual([server.metadata.version, others], ['2', []]);
    assert.deepEqual((await balancer.members()).map(serverIdOf), [server.id]);
  });

  it('shares the balancer between two workers, and dips when the policy allows it', async () => {
    const t = await startMuster({ workers: 2 });
    const balancer = await addBalancer(t.cloud, ['http']);
    const web = (version: string) =>
      poolSpec('web', 3, { ...behind('http'), metadata: { version } }, { maxSurge: 0, maxUnavailable: 2 });
    await t.muster.apply(web('1'));
    await t.muster.wait('pool/web', LONG);
    // Each audit lists the members once, and not once for each server.
    t.cloud.proxy.resetLog();
    await audits(t, 6);
    const lists = t.cloud.proxy.count({ service: 'load-balancer', path: /\/members$/ });
    assert.ok(lists >= 1 && lists <= 8, `${lists} lists`);

    const seen = watchService(t.cloud, balancer);
    await t.muster.apply(web('2'), { replace: true });
    await t.until('pool/web', ({ phase, replicas }) => phase === 'Ready' && replicas?.outdated === 0, LONG);
    // This also shows that the watch sees a dip.
    assert.deepEqual(seen, { fewest: 1, cutOff: [] });
    assert.equal((await balancer.members()).filter(isInService).length, 3);

    t.cloud.proxy.clear();
    await balancer.delete();
    await deleteToNothing(t, 'pool/web');
  });
});
