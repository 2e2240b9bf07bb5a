import assert from 'node:assert/strict';
import { cp, mkdir, mkdtemp, readFile, rm, symlink } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { loadSpecs } from '../../client/index.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import { DIST, ROOT, startProcess } from '../support/muster-process.js';
import type { TestMuster } from '../support/muster.js';
import { deleteToNothing, serverNames, slotNames } from '../support/pools.js';
import { shareMuster } from '../support/suite.js';

const example = (path: string) => join(ROOT, 'examples', path);

describe('the examples', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), { cloud: { target: 'simulator' } });
  before(() => t.cloud.editClouds((clouds) => Object.assign(clouds, { sim: clouds.test, 'sim-admin': clouds.admin })));

  it('a pool of CI runners', async () => {
    const { code, stderr } = await t.cli(['apply', '-f', example('ci-runners/pool.yaml')]);
    assert.equal(code, 0, stderr);
    assert.deepEqual(await serverNames(t), slotNames('ci', 4));
    assert.deepEqual([(await t.cloud.volumes()).length, (await t.cloud.floatingIps()).length], [4, 4]);
    const server = await t.cloud.server((await t.cloud.servers())[0]!.id);
    assert.equal(
      server['OS-EXT-SRV-ATTR:user_data'],
      await readFile(example('ci-runners/runner.cloud-config'), 'base64'),
    );
    await deleteToNothing(t, 'pool/ci');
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

  it('a batch pool from the SDK', async () => {
    // A project that has this build installed.
    const cwd = await mkdtemp(join(tmpdir(), 'muster-example-'));
    closeAfterTest({ close: () => rm(cwd, { recursive: true }) });
    await mkdir(join(cwd, 'node_modules'));
    await symlink(dirname(DIST), join(cwd, 'node_modules', 'openstack-muster'));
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
