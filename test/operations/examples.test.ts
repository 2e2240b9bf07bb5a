import assert from 'node:assert/strict';
import { cp, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { loadSpecs } from '../../client/index.js';
import type { PoolSpec } from '../../model/spec.js';
import { eventually } from '../support/eventually.js';
import { addBalancer, isInService, serverIdOf } from '../support/load-balancer.js';
import { ROOT, startProcess } from '../support/muster-process.js';
import type { TestMuster } from '../support/muster.js';
import { deleteToNothing, idsByName, LONG, serverNames, slotNames } from '../support/pools.js';
import { projectWithMuster } from '../support/project.js';
import { shareMuster } from '../support/suite.js';

const example = (path: string) => join(ROOT, 'examples', path);

describe('the examples', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), { cloud: { target: 'simulator' } });
  before(() => t.cloud.editClouds((clouds) => Object.assign(clouds, { sim: clouds.test, 'sim-admin': clouds.admin })));

  it('a pool of build machines', async () => {
    const { code, stderr } = await t.cli(['apply', '-f', example('builders/pool.yaml')]);
    assert.equal(code, 0, stderr);
    assert.deepEqual(await serverNames(t), slotNames('ci', 4));
    assert.deepEqual([(await t.cloud.volumes()).length, (await t.cloud.floatingIps()).length], [4, 4]);
    const server = await t.cloud.server((await t.cloud.servers())[0]!.id);
    assert.equal(
      server['OS-EXT-SRV-ATTR:user_data'],
      await readFile(example('builders/runner.cloud-config'), 'base64'),
    );
    await deleteToNothing(t, 'pool/ci');
  });

  it('a web tier that keeps its disks and addresses through a rollout', async () => {
    const [balancer] = await Promise.all([addBalancer(t.cloud, ['web-http']), t.cloud.addSecurityGroup('web')]);
    const kept = async () => {
      const [servers, members] = [await t.cloud.servers(), await balancer.members()];
      const described = servers.map((server) => ({
        name: server.name,
        zone: server['OS-EXT-AZ:availability_zone'],
        groups: server.security_groups,
        volumes: server['os-extended-volumes:volumes_attached'],
        address: members.find((member) => serverIdOf(member) === server.id && isInService(member))?.address,
      }));
      return described.sort((a, b) => a.name.localeCompare(b.name));
    };
    const { code, stderr } = await t.cli(['apply', '-f', example('web-tier/pool.yaml')]);
    assert.equal(code, 0, stderr);
    const [before, ids] = [await kept(), Object.values(await idsByName(t))];
    assert.deepEqual(before.map(({ zone }) => zone).sort(), ['az-b', 'az-c', 'nova']);
    for (const { groups, address } of before) assert.deepEqual([groups, Boolean(address)], [[{ name: 'web' }], true]);

    const [spec] = (await loadSpecs([example('web-tier/pool.yaml')])) as PoolSpec[];
    await t.muster.apply({ ...spec, server: { ...spec.server, flavor: 'medium' } }, { replace: true });
    await t.until('pool/web', 'Ready', LONG);
    assert.deepEqual(await kept(), before);
    assert.ok(Object.values(await idsByName(t)).every((id) => !ids.includes(id)));

    await t.muster.delete('pool/web');
    await t.muster.wait('pool/web', { for: 'deleted' });
    const volumes = await t.cloud.volumes();
    assert.deepEqual([volumes.length, await balancer.members()], [3, []]);
    for (const { id } of volumes) await t.cloud.session('test').remove('volume', `/volumes/${id}`);
    await t.cloud.session('test').remove('load-balancer', `${balancer.path}?cascade=true`);
    await eventually(() => t.cloud.assertEmpty());
  });

  it('a rack of hosts', async () => {
    await t.secrets.write('bmc-r1', 'not-a-real-password');
    const refs = (await t.muster.apply(await loadSpecs([example('rack.yaml')]))).map(({ ref }) => ref);
    await Promise.all(refs.map((ref) => t.until(ref, 'Ready')));
    const nodes = (await t.cloud.nodes()).map(
      ({ name, provision_state, driver_info }) => `${name} ${provision_state} ${driver_info.redfish_address}`,
    );
    assert.deepEqual(nodes.sort(), [
      'r1-n1 active https://r1-n1.bmc.example',
      'r1-n2 active https://r1-n2.bmc.example',
      'r1-n3 available https://r1-n3.bmc.example',
    ]);
    await Promise.all(refs.map((ref) => t.muster.delete(ref)));
    await Promise.all(refs.map((ref) => t.muster.wait(ref, { for: 'deleted' })));
    await t.cloud.assertEmpty();
  });

  it("a pool on demand, from a user's own workflow", async () => {
    const cwd = await projectWithMuster();
    await cp(example('on-demand'), cwd, { recursive: true });
    assert.equal((await t.cli(['apply', '-f', 'pool.yaml'], { cwd })).code, 0);

    const args = ['--import', createRequire(import.meta.url).resolve('tsx'), 'run.ts'];
    const { code, stdout, stderr } = await startProcess(process.execPath, args, { cwd, env: t.env }).ended;
    assert.equal(code, 0, stderr);
    assert.equal(new Set(stdout.match(/(?<=^Shard \d had )jobs-\d at 10\..*$/gm)).size, 3);
    // Without --force, so the lease must have been released.
    await deleteToNothing(t, 'pool/jobs');
  });

  it('a batch pool from the SDK', async () => {
    const cwd = await projectWithMuster();
    await cp(example('sdk.ts'), join(cwd, 'batch.mts'));
    await t.cloud.setQuota({ cores: 5 });

    const args = ['--import', createRequire(import.meta.url).resolve('tsx'), 'batch.mts'];
    const { code, stdout, stderr } = await startProcess(process.execPath, args, { cwd, env: t.env }).ended;
    assert.equal(code, 0, stderr);
    assert.match(stdout, /^2 of 5 workers fit\n.*Ready: 2 of 2\nbatch-0 is at 10\..*batch-1 is at 10\..*gone\n$/s);
    assert.equal(t.cloud.proxy.creates().length, 2);
    await t.cloud.assertEmpty();
  });
});
