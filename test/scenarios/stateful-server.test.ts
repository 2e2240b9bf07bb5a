import assert from 'node:assert/strict';
import { ADDRESS_CREATE, neutronRefusal } from '../support/answers.js';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import {
  countParts,
  dataVolume,
  partsByName,
  PORT_CREATE,
  stateful,
  VOLUME_CREATE,
  volumeIds,
} from '../support/parts.js';
import { SAFE_SETTLE } from '../support/pools.js';
import { assertNothingRemains, provision, readyServer, remove, untilProblem } from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';
import { reasonsMet } from '../support/suite.js';

describe('a server with stable parts', () => {
  it('keeps them through a failed replacement, beside a new boot volume each time', async () => {
    const t = await startMuster();
    const spec = (fields = {}) => serverSpec('db', { ...stateful('delete'), bootVolume: { sizeGb: 1 }, ...fields });
    await provision(t, spec());
    const { parts, addresses, volumeId } = await t.muster.get('server/db');
    assert.deepEqual(
      parts?.map(({ kind }) => kind),
      ['port', 'address', 'volume'],
    );
    assert.deepEqual(
      addresses?.map(({ address }) => address),
      [parts[0].name, parts[1].name],
    );

    await t.muster.apply(spec({ flavor: 'unschedulable' }), { replace: true });
    await untilProblem(t, 'db', 'BuildFailed', 'Backoff');
    await provision(t, spec({ flavor: 'small' }));
    const now = await t.muster.get('server/db');
    assert.deepEqual([now.parts, now.addresses, now.volumeId === volumeId], [parts, addresses, false]);
    assert.deepEqual((await partsByName(t)).db.volumes.sort(), [now.volumeId, parts[2].id].sort());
    await remove(t, 'db');
    await assertNothingRemains(t);
  });

  it('gives up a floating IP that the spec drops, but only once the new server is Ready', async () => {
    const t = await startMuster();
    await provision(t, serverSpec('db', stateful('keep')));
    const [former] = await t.cloud.floatingIps();
    const refusal = t.cloud.proxy.on(ADDRESS_CREATE, neutronRefusal(409, 'IpAddressGenerationFailure', 'Injected'));
    await t.muster.apply(serverSpec('db', { ...stateful('keep'), floatingIp: { network: 'public' } }), {
      replace: true,
    });
    await untilProblem(t, 'db', 'AddressFailed');
    assert.deepEqual(
      (await t.cloud.floatingIps()).map(({ id }) => id),
      [former.id],
    );

    refusal.remove();
    await readyServer(t, 'db');
    const [now, ...others] = await t.cloud.floatingIps();
    assert.deepEqual(
      [now.id === former.id, others, (await partsByName(t)).db.addresses],
      [false, [], [now.floating_ip_address]],
    );
  });

  it('is built again if a doubled create has taken its port away', async () => {
    const t = await startMuster({ bootMs: 1000 });
    t.cloud.proxy.on(SERVER_CREATE, fault.forwardTwice(), { times: 1 });
    await provision(t, serverSpec('web', { networks: [{ network: 'lab-net', stable: true }] }));
    assert.notDeepEqual(await reasonsMet(t, 'server/web'), []);
    assert.equal((await partsByName(t)).web.ports.length, 1);
    assert.equal(t.cloud.proxy.count(PORT_CREATE), 1);
  });

  it('removes a twin volume or port that comes late, and keeps the one in use', async () => {
    const t = await startMuster();
    const { proxy } = t.cloud;
    proxy.on(PORT_CREATE, fault.forwardTwice(), { times: 1 });
    const late = proxy.on(VOLUME_CREATE, fault.answer(504), { times: 1 });
    await provision(t, serverSpec('db', stateful('keep'), { settle: SAFE_SETTLE }));
    const parts = await partsByName(t);
    assert.equal(late.hits, 1);

    await t.cloud.session('test').call('volume', 'POST', '/volumes', proxy.requests(VOLUME_CREATE)[0].body);
    await eventually(async () => (await volumeIds(t)).length === 1);
    assert.deepEqual(await countParts(t), { servers: 1, volumes: 1, ports: 1, addresses: 1 });
    assert.deepEqual(await partsByName(t), parts);
  });

  it('gets its floating IP back or a new one, and shows a detached volume as drift', async () => {
    const t = await startMuster();
    const { id } = await provision(t, serverSpec('db', stateful('keep')));
    const [{ db }, [ip], user] = [await partsByName(t), await t.cloud.floatingIps(), t.cloud.session('test')];

    await user.call('network', 'PUT', `/floatingips/${ip.id}`, { floatingip: { port_id: null } });
    await eventually(async () => (await partsByName(t)).db.addresses[0] === ip.floating_ip_address);
    await user.call('network', 'DELETE', `/floatingips/${ip.id}`);
    const { parts } = await t.until('server/db', (it) => it.phase === 'Ready' && it.parts?.[1].id !== ip.id);
    assert.deepEqual((await partsByName(t)).db.addresses, [parts![1].name]);

    await user.call('compute', 'DELETE', `/servers/${id}/os-volume_attachments/${db.volumes[0]}`);
    const { drift } = await t.until('server/db', (it) => it.drift);
    assert.deepEqual(
      drift?.map(({ key }) => key),
      ['volumes.0'],
    );
  });

  it('leaves them to muster orphans when it is terminated, which deletes all but a volume that is to be kept', async () => {
    const t = await startMuster();
    const volumes = [
      { name: 'data', sizeGb: 1 },
      { name: 'cache', sizeGb: 1, onDelete: 'delete' as const },
    ];
    const doomed = volumes.map((volume) => ({ ...volume, onDelete: 'delete' as const }));
    const { id } = await provision(t, serverSpec('db', { ...stateful('keep'), volumes: doomed }));
    // Taking `delete` back counts even while the server is down.
    await t.cloud.setServerState(id, 'error');
    await t.until('server/db', 'Degraded');
    await t.muster.apply(serverSpec('db', { ...stateful('keep'), volumes }));
    await t.until('server/db', 'Degraded');
    await t.temporal.workflow.getHandle('server/db').terminate();
    const { orphans, ports, kept } = await t.muster.orphans('test');
    assert.deepEqual(
      [orphans.map(({ kind }) => kind), ports?.length, kept?.length],
      [['server', 'address', 'volume'], 1, 1],
    );

    assert.equal((await t.cli(['orphans', 'test', '--delete'])).code, 0);
    assert.deepEqual(await countParts(t), { servers: 0, volumes: 1, ports: 0, addresses: 0 });
    assert.equal((await t.cloud.volumes())[0].name, 'db-data');
  });

  it('makes no empty volume beside a kept one that a faulty list leaves out', async () => {
    const t = await startMuster();
    await provision(t, serverSpec('db', dataVolume()));
    await remove(t, 'db');
    const volumes = await volumeIds(t);

    const empty = t.cloud.proxy.on({ service: 'volume', path: '/volumes/detail' }, fault.answer(200, { volumes: [] }));
    await t.muster.apply(serverSpec('db', dataVolume()));
    assert.match((await untilProblem(t, 'db', 'CloudUnavailable')).problem!.message, /lists no volume/);
    empty.remove();
    await readyServer(t, 'db');
    assert.deepEqual([await volumeIds(t), (await partsByName(t)).db.volumes], [volumes, volumes]);
  });

  it("takes up another installation's kept volume only with --adopt, and deletes none that it never had", async () => {
    const t = await startMuster();
    await provision(t, serverSpec('db', dataVolume({ sizeGb: 2 })));
    await remove(t, 'db');
    const volumes = await volumeIds(t);

    await t.muster.apply(serverSpec('db', dataVolume({ onDelete: 'delete' })));
    await untilProblem(t, 'db', 'InvalidRequest', 'Blocked');
    assert.match((await remove(t, 'db')).kept![0].note!, /no server has run with it under onDelete: delete/);

    const other = await t.secondInstallation();
    const spec = serverSpec('db', dataVolume({ sizeGb: 2 }));
    assert.equal((await other.muster.plan(spec)).items[0].problem?.reason, 'ForeignOwner');
    await other.muster.apply(spec);
    await untilProblem(other, 'db', 'ForeignOwner', 'Blocked');
    await other.muster.apply(spec, { adopt: true });
    await readyServer(other, 'db');
    assert.deepEqual([await volumeIds(t), (await partsByName(t)).db.volumes], [volumes, volumes]);
  });
});
