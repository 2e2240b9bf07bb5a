import assert from 'node:assert/strict';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import { assertNothingRemains, createOf, provision, remove, untilProblem } from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';

describe('a server', () => {
  it('becomes ACTIVE with an address and a node, and leaves nothing when deleted', async () => {
    const t = await startMuster({ quota: { cores: 8 } });
    const name = t.cloud.unique('web');
    const [keyName] = await Promise.all([t.cloud.addKeypair('deploy'), t.cloud.addSecurityGroup('front')]);
    const userData = '#cloud-config\nhostname: wéb\n';
    const register = { ironic: { cloud: 'admin', driver: 'fake-hardware' } };
    const template = { flavor: 'small', networks: ['lab-net'], securityGroups: ['front'], keyName, userData, register };
    const server = await provision(t, serverSpec(name, template));

    const status = await t.muster.get(`server/${name}`);
    const [{ addr }] = server.addresses['lab-net'];
    assert.deepEqual(status.addresses, [{ network: 'lab-net', address: addr, version: 4, type: 'fixed' }]);
    assert.deepEqual([server.key_name, server.security_groups], [keyName, [{ name: 'front' }]]);
    assert.equal(Buffer.from(t.cloud.proxy.creates()[0].body.server.user_data, 'base64').toString(), userData);
    assert.equal(server.metadata['muster:server'], name);
    assert.equal((await t.cloud.ports()).length, 1);

    const node = await t.cloud.node(name);
    assert.deepEqual([node.uuid, node.instance_uuid, node.provision_state], [status.nodeUuid, server.id, 'manageable']);
    assert.deepEqual((await t.muster.quota('test')).cores, { limit: 8, used: 2, reserved: 0 });

    await remove(t, name);
    await assertNothingRemains(t);
    assert.deepEqual((await t.muster.quota('test')).cores, { limit: 8, used: 0, reserved: 0 });
  });

  it('lets no password, token, adminPass or secret into a history, a status or a log', async () => {
    const t = await startMuster({ workerOptions: { logLevel: 'debug' } });
    const { proxy } = t.cloud;
    const name = t.cloud.unique('web');
    const planted = { bmc: 'planted-bmc-password', boot: 'planted-join-token', login: 'planted-wrong-password' };
    for (const secret of ['bmc', 'boot']) await t.secrets.write(secret, planted[secret]);
    const ironic = { cloud: 'admin', driver: 'fake-hardware', driverInfo: { ipmi_password: { secret: 'bmc' } } };
    const spec = serverSpec(name, { userData: { secret: 'boot' }, register: { ironic } });

    const restore = await t.cloud.editClouds((clouds) => (clouds.test.auth.password = planted.login));
    await t.muster.apply([spec, { ...serverSpec('appcred'), cloud: 'test-appcred' }]);
    const seen = [await untilProblem(t, name, 'AuthFailed', 'Blocked')];
    assert.match(seen[0].problem.remedy, /password/);

    // Errors that quote the request, as Nova's schema errors and some gateways' pages do.
    const quote = ({ body, headers }) => `Invalid input: ${JSON.stringify(body)} ${headers['x-auth-token']}`;
    const echoes = [
      [createOf(name), (request) => fault.answer(400, { badRequest: { code: 400, message: quote(request) } })],
      [
        { service: 'baremetal', method: 'POST' },
        (request) => fault.answer(400, { error_message: JSON.stringify({ faultstring: quote(request) }) }),
      ],
    ].map(([request, echo]) => proxy.on(request, echo, { times: 1 }));
    await restore();
    await Promise.all([t.until(`server/${name}`, 'Ready'), t.until('server/appcred', 'Ready')]);
    assert.deepEqual(
      echoes.map(({ hits }) => hits),
      [1, 1],
    );
    assert.equal(
      proxy.requests({ service: 'baremetal', method: 'POST' }).at(-1).body.driver_info.ipmi_password,
      planted.bmc,
    );
    assert.equal(proxy.adminPasses.size, proxy.count(SERVER_CREATE) - 1);
    seen.push(await t.muster.explain(`server/${name}`), await remove(t, name));

    const places = { histories: await t.histories(), statuses: JSON.stringify(seen), logs: t.logs().join('\n') };
    const secrets = [...Object.values(planted), btoa(planted.boot), ...t.cloud.secrets()];
    for (const [place, text] of Object.entries(places)) {
      assert.match(text, /Invalid input/, `the ${place} lack the cloud's words`);
      for (const secret of secrets) assert.ok(!text.includes(secret), `the ${place} hold ${secret}`);
    }
  });
});
