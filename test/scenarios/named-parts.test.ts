import assert from 'node:assert/strict';
import type { TestMuster } from '../support/muster.js';
import { countParts, partsByName } from '../support/parts.js';
import { provision, remove } from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';
import { shareMuster, untilProblem } from '../support/suite.js';

describe('ports, addresses and volumes that a spec only names', () => {
  let t: TestMuster;
  shareMuster((shared) => (t = shared));
  before(() => t.cloud.addNetwork('own'));

  async function assertRefused(fields, reason: string, message: RegExp, name = 'refused') {
    const spec = serverSpec(name, fields);
    t.cloud.proxy.resetLog();
    const [{ problem: planned }] = (await t.muster.plan(spec, { replace: true })).items;
    assert.equal(planned?.reason, reason, planned?.message);
    assert.match(planned.message, message);
    await t.muster.apply(spec, { replace: true });
    assert.equal((await untilProblem(t, `server/${name}`, reason)).problem.message, planned.message);
    if (name === 'refused') await remove(t, name);
    assert.deepEqual(t.cloud.proxy.writes(), []);
  }

  it('serve each server of the name, are refused to another, and are never deleted', async () => {
    const [port, ip, volume] = await Promise.all([
      t.cloud.addPort('mine'),
      t.cloud.addFloatingIp(),
      t.cloud.addVolume('mine'),
    ]);
    const before = await countParts(t);
    const named = {
      networks: [{ port: 'mine' }, { network: 'own', fixedIp: '10.9.0.50' }],
      floatingIp: { address: ip.floating_ip_address },
      volumes: [{ volume: 'mine' }],
    };
    await provision(t, serverSpec('db', named));
    const { db } = await partsByName(t);
    assert.deepEqual([db.volumes, db.addresses], [[volume.id], [ip.floating_ip_address]]);
    assert.deepEqual(db.ports.map((each) => each.split(' ')[1]).sort(), [port.fixed_ips[0].ip_address, '10.9.0.50']);

    await assertRefused({ networks: [{ port: port.id }] }, 'PartInUse', /port .* is in use by server db/);
    await assertRefused({ volumes: [{ volume: volume.id }] }, 'PartInUse', /volume mine .* is in use by server db/);
    await assertRefused(
      { networks: ['lab-net'], floatingIp: named.floatingIp },
      'PartInUse',
      /floating IP .* server db/,
    );
    await assertRefused(
      { networks: [named.networks[1]] },
      'PartInUse',
      /10\.9\.0\.50 is in use by port .* of server db/,
    );
    await assertRefused(
      { ...named, availabilityZone: 'az-b' },
      'InvalidRequest',
      /in zone nova, and not in az-b/,
      'db',
    );

    await provision(t, serverSpec('db', { ...named, flavor: 'small' }), { replace: true });
    assert.deepEqual((await partsByName(t)).db, db);
    await provision(t, serverSpec('db', { ...named, networks: ['lab-net'] }), { replace: true });
    assert.deepEqual((await partsByName(t)).db.addresses, db.addresses);
    await remove(t, 'db');
    assert.deepEqual(await countParts(t), before);
  });

  it("are refused if they are another project's, or could never be had", async () => {
    const [port, ip, volume] = await Promise.all([
      t.cloud.addPort('theirs', {}, 'other'),
      t.cloud.addFloatingIp({}, 'other'),
      t.cloud.addVolume('theirs', {}, 'other'),
    ]);
    const theirs = /Another project's cannot be used/;
    await assertRefused({ networks: [{ port: port.id }] }, 'PartNotFound', theirs);
    await assertRefused({ volumes: [{ volume: volume.id }] }, 'PartNotFound', theirs);
    await assertRefused(
      { networks: ['lab-net'], floatingIp: { address: ip.floating_ip_address } },
      'PartNotFound',
      theirs,
    );
    await assertRefused(
      { networks: [{ network: 'lab-net', fixedIp: '10.42.200.9' }] },
      'Forbidden',
      /another project's/,
    );
    await assertRefused(
      { networks: [{ network: 'own', fixedIp: '10.8.0.1' }] },
      'InvalidRequest',
      /outside 10\.9\.0\.0\/24/,
    );
    await assertRefused(
      { networks: [{ network: 'own', subnet: 'none', stable: true }] },
      'NetworkNotFound',
      /No subnet "none"/,
    );
    await assertRefused(
      { volumes: [{ name: 'data', sizeGb: 1, type: 'none' }] },
      'VolumeTypeNotFound',
      /No volume type/,
    );
  });
});
