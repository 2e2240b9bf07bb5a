// An address in a status is one that the cloud had at the last audit.
import assert from 'node:assert/strict';
import type { Status } from '../../model/status.js';
import { ADDRESS_CREATE, editServers, SERVER_READS } from '../support/answers.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { audits, deleteToNothing } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, AUDITED, shareMuster } from '../support/suite.js';
import { startWebhook } from '../support/webhook.js';

const FLOATING = { networks: ['lab-net'], floatingIp: { network: 'public' } };
const ADDRESS_UPDATE = { service: 'network', method: 'PUT', path: /^\/floatingips\// } as const;

const floatingOf = ({ addresses = [] }: Pick<Status, 'addresses'>) =>
  addresses.filter(({ type }) => type === 'floating').map(({ address }) => address);

describe("a server's addresses", () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), AUDITED);

  const update = (id: string, floatingip: object) =>
    t.cloud.session('test').call('network', 'PUT', `/floatingips/${id}`, { floatingip });
  const release = (id: string) => t.cloud.session('test').remove('network', `/floatingips/${id}`);

  async function untilLost(ref: string) {
    const status = await t.until(ref, 'Degraded');
    assert.deepEqual([status.problem?.reason, floatingOf(status), status.addresses?.length], ['AddressLost', [], 1]);
    return status;
  }

  /** Gives the floating IP that Neutron has on the one server that was ever built. */
  async function untilRestored(ref: string) {
    const status = await t.until(ref, 'Ready');
    const [port] = (await t.cloud.ports()).filter(({ device_id }) => device_id === status.serverId);
    const bound = (await t.cloud.floatingIps()).filter(({ port_id }) => port_id === port.id);
    assert.deepEqual(
      floatingOf(status),
      bound.map((ip) => ip.floating_ip_address),
    );
    assert.deepEqual([bound.length, t.cloud.proxy.creates().length], [1, 1]);
    return bound[0];
  }

  it('lose a floating IP that is detached or released, and get it back or get another', async () => {
    const hook = await startWebhook();
    await applyUntilReady(t, serverSpec('web', { ...FLOATING, register: hook.plain }));
    const [first] = await t.cloud.floatingIps();

    const attach = t.cloud.proxy.on(ADDRESS_UPDATE, fault.hold('before'), { times: 1 });
    await update(first.id, { port_id: null });
    await untilLost('server/web');
    await eventually(() => attach.hits);
    attach.release();
    assert.equal((await untilRestored('server/web')).id, first.id);

    const create = t.cloud.proxy.on(ADDRESS_CREATE, fault.hold('before'), { times: 1 });
    await release(first.id);
    await untilLost('server/web');
    await eventually(() => create.hits);
    create.release();
    const second = await untilRestored('server/web');
    assert.ok(JSON.stringify(hook.of('ready').at(-1)).includes(`"${second.floating_ip_address}"`));
    await deleteToNothing(t, 'server/web');
  });

  it('do not take a floating IP back from another port, and each way out of the remedy works', async () => {
    await applyUntilReady(t, serverSpec('failed-over', FLOATING));
    const [[own], [{ network_id }]] = await Promise.all([t.cloud.floatingIps(), t.cloud.ports()]);
    const standby = await t.cloud.session('test').create('network', '/ports', 'port', { network_id });

    await update(own.id, { port_id: standby.id });
    assert.match((await untilLost('server/failed-over')).problem!.remedy, new RegExp(`unset --port ${own.id}`));
    await audits(t, 2);
    assert.deepEqual(
      (await t.cloud.floatingIps()).map(({ port_id }) => port_id),
      [standby.id],
    );
    await update(own.id, { port_id: null });
    assert.equal((await untilRestored('server/failed-over')).id, own.id);

    await update(own.id, { port_id: standby.id });
    await untilLost('server/failed-over');
    await update(own.id, { description: 'released' });
    assert.notEqual((await untilRestored('server/failed-over')).id, own.id);
    await t.muster.delete('server/failed-over');
    await t.muster.wait('server/failed-over', { for: 'deleted' });
    assert.deepEqual(
      (await t.cloud.floatingIps()).map(({ id, port_id }) => [id, port_id]),
      [[own.id, standby.id]],
    );
    await release(own.id);
    await t.cloud.session('test').remove('network', `/ports/${standby.id}`);
  });

  it('are none once the server is gone, even while its floating IP cannot be restored', async () => {
    const { serverId } = await applyUntilReady(t, serverSpec('starved', FLOATING, { backoff: { initial: '1h' } }));
    await t.cloud.setQuota({ floatingIps: 0 });
    await release((await t.cloud.floatingIps())[0].id);
    await t.until(
      'server/starved',
      ({ phase, problem }) => phase === 'Degraded' && problem?.reason === 'QuotaExceeded',
    );
    await t.cloud.deleteServer(serverId!);
    assert.deepEqual(
      (await t.until('server/starved', ({ problem }) => problem?.reason === 'ServerGone')).addresses,
      [],
    );
    await t.cloud.setQuota({ floatingIps: 50 });
    await deleteToNothing(t, 'server/starved');
  });

  it('do not keep a pool from healing when its registry refuses to hear of them', async () => {
    const answers = { ready: 200, remove: 200 };
    await applyUntilReady(
      t,
      poolSpec(
        'deaf',
        1,
        { ...FLOATING, register: (await startWebhook(answers)).plain },
        { backoff: { initial: '1h' } },
      ),
    );
    const { serverId } = await t.status('server/deaf-0');
    answers.ready = 401;
    await release((await t.cloud.floatingIps())[0].id);
    await t.until('server/deaf-0', ({ problem }) => problem?.reason === 'RegistrationFailed');
    await t.cloud.deleteServer(serverId!);
    await eventually(() => t.cloud.proxy.creates().length === 2);
    await deleteToNothing(t, 'pool/deaf');
  });

  it('show at the next audit when they come late, and when they change', async () => {
    let shown: object = {};
    t.cloud.proxy.on(
      SERVER_READS,
      editServers((server) => Object.assign(server, { addresses: shown })),
    );
    assert.deepEqual((await applyUntilReady(t, serverSpec('late', { networks: ['lab-net'] }))).addresses, []);
    for (const addr of ['10.42.9.1', '10.42.9.2']) {
      shown = { 'lab-net': [{ addr, version: 4 }] };
      const { phase, drift } = await t.until(
        'server/late',
        ({ addresses }) => addresses?.map(({ address }) => address).join() === addr,
      );
      assert.deepEqual([phase, drift], ['Ready', undefined]);
    }
    await deleteToNothing(t, 'server/late');
  });

  it('reach the lease that holds the server', async () => {
    await applyUntilReady(t, poolSpec('ci', 1, FLOATING));
    await t.muster.lease('job', { pool: 'ci' });
    await release((await t.cloud.floatingIps())[0].id);
    await eventually(async () => (await t.cloud.floatingIps()).length === 1);
    const { floating_ip_address: address } = await eventually(() => untilRestored('server/ci-0'));
    await eventually(async () => {
      const { phase, machines } = await t.muster.get('lease/job');
      return phase === 'Ready' && floatingOf(machines[0]).join() === address;
    });
    await t.muster.release('lease/job');
    await deleteToNothing(t, 'pool/ci');
  });
});
