import assert from 'node:assert/strict';
import { ActivityContext } from '../../activities/context.js';
import { kubernetesDriver } from '../../activities/registries/kubernetes/driver.js';
import { freePort } from '../../common/ports.js';
import { stampFromMetadata } from '../../protocol/stamp.js';
import { eventually } from '../support/eventually.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import { startMuster } from '../support/muster.js';
import { audits, deleteToNothing, idsByName, serverNames, untilMembersReady } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, untilProblem } from '../support/suite.js';
import { startCluster, type TestCluster } from './kubernetes-cluster.js';
import { startStandIns } from './kubernetes-stand-ins.js';

const NODE = {
  userData: { template: '${muster.kubernetes.token}' },
  register: { kubernetes: { kubeconfig: { secret: 'kubeconfig' }, bootstrapToken: true } },
};
const NEWER = { ...NODE, flavor: 'small' };

describe('a real Kubernetes', () => {
  let cluster: TestCluster;
  before(async () => void (cluster = await startCluster()));

  async function start(options = {}) {
    const t = await startMuster({ cloud: { target: 'simulator' }, ...options });
    await t.secrets.write('kubeconfig', cluster.kubeconfig(cluster.tokens.muster));
    return { t, kubelets: startStandIns(cluster, t.cloud.simulator!) };
  }
  const providerIds = async () => (await cluster.nodes()).map(({ spec }) => spec.providerID).sort();
  const idsOf = async (t) =>
    Object.values(await idsByName(t))
      .map((id) => `openstack:///${id}`)
      .sort();
  const cordoned = async () =>
    (await cluster.nodes()).filter(({ spec }) => spec.unschedulable).map(({ metadata }) => metadata.name);
  const assertNothingLeft = async () =>
    assert.deepEqual([await cluster.nodes(), await cluster.bootstrapTokens()], [[], []]);

  it('rolls 3 nodes within a disruption budget, through a crash, and leaves no Node or token', async () => {
    const { t, kubelets } = await start({ processes: true });
    await applyUntilReady(t, poolSpec('kube', 3, NODE));
    assert.deepEqual([await providerIds(), await cluster.bootstrapTokens()], [await idsOf(t), []]);
    const old = await idsOf(t);
    kubelets.replicas = 3;
    await kubelets.addBudget('web', 2);
    await eventually(async () => (await cluster.pods()).length === 3);
    await eventually(() =>
      ((kubelets.fewestServing = Infinity), audits(t, 1)).then(() => kubelets.fewestServing === 3),
    );

    // All three at once, and evicted pods do not come back for now. So only the budget keeps two of them up.
    kubelets.replicas = 0;
    await t.muster.apply(poolSpec('kube', 3, NEWER, { maxSurge: 3 }), { replace: true });
    await eventually(async () => (await cordoned()).length === 2 && (await serverNames(t)).length === 5);
    const { problem } = await untilProblem(t, 'pool/kube', 'RegistryWaiting');
    assert.match(problem.message, /Pod default\/web-\d may not be evicted: The disruption budget web /);

    await t.worker.kill();
    await t.startWorker();
    kubelets.replicas = 3;
    await t.until('pool/kube', ({ phase, replicas }) => phase === 'Ready' && replicas?.outdated === 0);
    assert.equal(kubelets.fewestServing, 2);
    const now = await idsOf(t);
    assert.deepEqual([now.length, now.filter((id) => old.includes(id)), await providerIds()], [3, [], now]);
    assert.deepEqual([await cordoned(), await cluster.bootstrapTokens()], [[], []]);

    kubelets.replicas = 0;
    await kubelets.removeBudget('web');
    await deleteToNothing(t, 'pool/kube');
    await assertNothingLeft();
    assert.equal(new Set(kubelets.tokens).size, 6);
    assert.ok(kubelets.groups.every((groups) => groups.includes('system:bootstrappers:kubeadm:default-node-token')));
    const records = [await t.histories(), ...t.logs()].join('\n');
    for (const secret of [...kubelets.tokens.map((token) => token.split('.')[1]), cluster.tokens.muster]) {
      assert.ok(!records.includes(secret));
    }
  });

  it('rolls back a node that never joins at the deadline, and takes no Node of another machine for it', async () => {
    const { t, kubelets } = await start();
    kubelets.isBroken = (name) => name === 'mute';
    const stranger = { id: 'another-machine', name: 'taken', addresses: [], userData: '' };
    await cluster.api('POST', '/api/v1/nodes', kubelets.nodeOf(stranger));
    const policy = { registerTimeout: '4s', maxAttempts: 1 };
    await t.muster.apply([serverSpec('mute', NODE, policy), serverSpec('taken', NODE, policy)]);

    const [token] = await eventually(
      async () => (await cluster.bootstrapTokens()).length > 0 && cluster.bootstrapTokens(),
    );
    const lifeMs = Date.parse(Buffer.from(token.data.expiration, 'base64').toString()) - Date.now();
    assert.ok(lifeMs > 20 * 60_000 && lifeMs < 25 * 60_000, `${lifeMs}`);
    const [mute, taken] = [await t.until('server/mute', 'Failed'), await t.until('server/taken', 'Failed')];
    assert.deepEqual([mute.problem?.reason, taken.problem?.reason], ['RegistrationTimeout', 'RegistrationTimeout']);
    assert.match(mute.problem!.fault!, /^No Node has joined for server /);
    assert.match(taken.problem!.fault!, /^Node taken is that of openstack:\/\/\/another-machine/);
    await t.cloud.assertEmpty();
    assert.deepEqual(
      [await cluster.bootstrapTokens(), await providerIds(), await cordoned()],
      [[], ['openstack:///another-machine'], []],
    );
  });

  it('finds a Node under another name, by a regional providerID or by its UUID, and waits until it is Ready', async () => {
    const { t, kubelets } = await start();
    kubelets.nodeOf = ({ name, id }) => ({
      metadata: { name: `${name}.novalocal` },
      spec: { providerID: name === 'regional' ? `openstack://RegionOne/${id}` : undefined },
      status: {
        nodeInfo: { systemUUID: id.toUpperCase() },
        conditions: [{ type: 'Ready', status: 'False', message: 'no CNI' }],
      },
    });
    const refs = (await t.muster.apply([serverSpec('regional', NODE), serverSpec('bare', NODE)])).map(({ ref }) => ref);
    for (const ref of refs) await t.until(ref, ({ step }) => step?.endsWith('.novalocal is not Ready: no CNI'));
    for (const name of ['regional', 'bare']) await kubelets.setReady(`${name}.novalocal`, 'True');
    for (const ref of refs) await t.until(ref, 'Ready');
    await t.muster.delete('server/bare');
    await t.until('server/bare', 'Deleted');
    await deleteToNothing(t, 'server/regional');
    await assertNothingLeft();
  });

  it('replaces a Node that stays NotReady, but none while most are', async () => {
    const { t, kubelets } = await start();
    await applyUntilReady(t, poolSpec('kube', 3, NODE, { unhealthyAfter: '3s' }));
    const before = await idsByName(t);
    await kubelets.addPod('stuck', 'kube-0');
    await Promise.all(
      ['kube-0', 'kube-1'].map((name) => kubelets.setReady(name, 'Unknown', 'Kubelet stopped posting.')),
    );
    const { problem } = await untilProblem(t, 'pool/kube', 'TooManyUnhealthy');
    assert.match(problem.fault!, /is not Ready: Kubelet stopped posting\./);
    await audits(t, 5);
    assert.deepEqual(await idsByName(t), before);

    await kubelets.setReady('kube-1', 'True');
    await eventually(async () => !Object.values(await idsByName(t)).includes(before['kube-0']));
    await untilMembersReady(t, 'pool/kube', 3);
    const after = await idsByName(t);
    assert.deepEqual(
      [after['kube-1'], after['kube-2'], await providerIds()],
      [before['kube-1'], before['kube-2'], await idsOf(t)],
    );
  });

  it('calls off a drain that is no longer wanted, and cuts one short only at a drainTimeout that is written', async () => {
    const { t, kubelets } = await start();
    await applyUntilReady(t, poolSpec('kube', 1, NODE));
    const before = await idsByName(t);
    const daemonSet = { apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'cni', uid: 'cni', controller: true };
    await kubelets.addPod('db', 'kube-0', { labels: { app: 'db' } });
    await kubelets.addPod('cni', 'kube-0', { ownerReferences: [daemonSet] });
    await kubelets.addPod('static', 'kube-0', { annotations: { 'kubernetes.io/config.mirror': 'x' } });
    await kubelets.addPod('plain', 'kube-0');
    await kubelets.addBudget('db', 1);
    await kubelets.addBudget('db', 1, 'db-again');
    const podNames = async () => (await cluster.pods()).map(({ metadata }) => metadata.name);

    await t.muster.scale('pool/kube', 0);
    assert.match(
      (await untilProblem(t, 'pool/kube', 'RegistryWaiting')).problem.message,
      /more than one PodDisruptionBudget/,
    );
    await eventually(async () => (assert.deepEqual(await podNames(), ['cni', 'db', 'static']), true));
    assert.deepEqual(await cordoned(), ['kube-0']);

    await t.muster.scale('pool/kube', 1);
    await untilMembersReady(t, 'pool/kube', 1);
    assert.deepEqual([await idsByName(t), await cordoned(), t.cloud.proxy.creates().length], [before, [], 1]);

    await t.muster.scale('pool/kube', 0);
    await untilProblem(t, 'pool/kube', 'RegistryWaiting');
    await t.muster.apply(poolSpec('kube', 0, NODE, { drainTimeout: '1s' }));
    await untilMembersReady(t, 'pool/kube', 0);
    await assertNothingLeft();
    const { story } = await t.muster.explain('server/kube-0');
    assert.ok(story.some(({ text }) => text.includes('The drain was cut short at policy.drainTimeout.')));
  });

  it('deletes no server while its cluster is out of reach or another one, and takes a way out', async () => {
    const { t } = await start();
    const other = await startCluster();
    await applyUntilReady(t, poolSpec('kube', 1, NODE, { unhealthyAfter: '1s' }));
    const before = await idsByName(t);
    await t.secrets.write('kubeconfig', other.kubeconfig(other.tokens.muster));
    await audits(t, 3);
    assert.equal((await t.status('server/kube-0')).phase, 'Ready');
    await t.muster.scale('pool/kube', 0);
    assert.match((await untilProblem(t, 'server/kube-0', 'ScopeChanged')).problem.message, /leads to another cluster/);

    await t.secrets.write(
      'kubeconfig',
      cluster.kubeconfig(cluster.tokens.muster, `https://127.0.0.1:${await freePort()}`),
    );
    await untilProblem(t, 'server/kube-0', 'RegistrationFailed');
    assert.deepEqual(await idsByName(t), before);
    await t.muster.apply(poolSpec('kube', 0, NODE, { drainTimeout: '1s' }));
    const { kept } = await untilMembersReady(t, 'pool/kube', 0);
    assert.deepEqual(
      [kept?.map(({ kind, id }) => [kind, id]), await serverNames(t)],
      [[['kubernetes', before['kube-0']]], []],
    );
  });

  // The default drainTimeout is ten minutes, so the driver is told here that they have passed.
  it('keeps to a budget past the default drainTimeout, and through a failure that passes', async () => {
    const { t, kubelets } = await start();
    const { serverId } = await applyUntilReady(t, serverSpec('node', NODE));
    await kubelets.addPod('db', 'node', { labels: { app: 'db' } });
    await kubelets.addBudget('db', 1);
    const { pin } = (await t.temporal.workflow.getHandle('server/node').describe()).memo!;
    const stamp = stampFromMetadata((await t.cloud.server(serverId!)).metadata);
    const context = closeAfterTest(new ActivityContext({ env: t.env, secretsDir: t.env.MUSTER_SECRETS_DIR } as never));
    const call = {
      pin,
      stamp,
      options: NODE.register.kubernetes,
      server: { id: serverId, addresses: [] },
      overdue: true,
    };
    const deregister = (more: object) =>
      kubernetesDriver(context).deregister({ ...call, reason: 'deleted', ...more } as never);

    const { notYetMs, remedy } = await deregister({ silent: true });
    assert.ok(notYetMs && remedy?.includes('muster delete --keep'));
    await t.secrets.write('kubeconfig', cluster.kubeconfig('expired-token'));
    await assert.rejects(deregister({}), /refused the credentials/);
    await assert.rejects(deregister({ silent: true, reason: 'outdated' }), /refused the credentials/);
    assert.equal((await deregister({ silent: true })).leftover?.id, serverId);
  });

  it('takes over the Nodes of a running pool, and warns of a rollout that would not drain them', async () => {
    const { t, kubelets } = await start();
    kubelets.isBroken = () => true;
    await applyUntilReady(t, poolSpec('kube', 1));
    const [{ warnings }] = (await t.muster.plan(poolSpec('kube', 1, NODE), { replace: true })).items;
    assert.match(warnings!.join(), /would be replaced without a drain/);

    const { id, name } = (await t.cloud.servers())[0];
    await cluster.api('POST', '/api/v1/nodes', kubelets.nodeOf({ id, name, addresses: [], userData: '' }));
    await applyUntilReady(t, poolSpec('kube', 1, { register: NODE.register }));
    await deleteToNothing(t, 'pool/kube');
    await assertNothingLeft();
  });

  it("lifts its own cordon at delete --keep, and never a person's", async () => {
    const { t, kubelets } = await start();
    for (const name of ['ours', 'theirs']) {
      await applyUntilReady(t, serverSpec(name, NODE));
      await kubelets.addPod(name, name, { labels: { app: 'db' } });
    }
    await kubelets.addBudget('db', 2);
    await cluster.api('PATCH', '/api/v1/nodes/theirs', { spec: { unschedulable: true } });
    for (const ref of ['server/ours', 'server/theirs']) {
      await t.muster.delete(ref);
      await untilProblem(t, ref, 'RegistryWaiting');
      await t.muster.delete(ref, { keep: true });
      assert.deepEqual(
        (await t.until(ref, 'Deleted')).kept?.map(({ kind }) => kind),
        ['kubernetes', 'server'],
      );
    }
    assert.deepEqual(
      [await cordoned(), await providerIds(), (await cluster.pods()).length],
      [['theirs'], await idsOf(t), 2],
    );
  });

  it('names a wrong kubeconfig or a missing right in the plan, and makes no server', async () => {
    const { t } = await start();
    const { kubeconfig, tokens } = cluster;
    const cases: [string, RegExp][] = [
      [`users: [{token: ${tokens.muster}\n  oops`, /^Secret kubeconfig is not a usable kubeconfig: it is not a YAML/],
      [tokens.muster, /^Secret kubeconfig is not a usable kubeconfig: it has no current-context/],
      [kubeconfig(tokens.muster).replace(/server: .*/, ''), /kubeconfig: clusters\[0\]\.cluster\.server is missing/],
      [
        kubeconfig(tokens.muster).replace(/certificate-authority-data: .*/, ''),
        /could not be reached.*self-signed certificate/,
      ],
      [kubeconfig(tokens.muster, `https://127.0.0.1:${await freePort()}`), /could not be reached.*ECONNREFUSED/],
      [kubeconfig('expired-token'), /^Kubernetes refused the credentials in secret kubeconfig/],
      [kubeconfig(tokens.nobody), /may not: get nodes, .*create pods\/eviction, .*delete secrets in kube-system\./],
    ];
    for (const [text, expected] of cases) {
      await t.secrets.write('kubeconfig', text);
      const { code, stdout } = await t.cli(['plan', '-f', '-'], { input: JSON.stringify(poolSpec('kube', 1, NODE)) });
      assert.equal(code, 1);
      assert.match(stdout.split('\n')[1].replace(/^ +\w+: /, ''), expected);
    }
    await t.muster.apply(poolSpec('kube', 1, NODE));
    assert.equal((await untilProblem(t, 'pool/kube', 'Forbidden')).phase, 'Blocked');
    assert.deepEqual(t.cloud.proxy.writes(), []);
    assert.ok(![await t.histories(), ...t.logs()].join().includes(tokens.muster));

    // As an editor on Windows saves it.
    await t.secrets.write('kubeconfig', `\uFEFF${kubeconfig(tokens.muster).replaceAll('\n', '\r\n')}`);
    await t.muster.retry('pool/kube');
    await untilMembersReady(t, 'pool/kube', 1);
  });
});
