import assert from 'node:assert/strict';
import { existsSync, realpathSync } from 'node:fs';
import { copyFile, mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { closeAfterTest } from '../support/muster-hooks.js';
import { ROOT, startProcess } from '../support/muster-process.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { afterAudits, remove } from '../support/server-checks.js';
import { listen } from '../support/webhook.js';

interface Made {
  servers: string[];
  port: string;
  volume: string;
  address: string;
}

/** Applies opentofu.tf, with the provider that is installed beside `tofu`. */
async function applyWithTofu(t: TestMuster): Promise<Made> {
  const link = process.env
    .PATH!.split(delimiter)
    .map((folder) => join(folder, 'tofu'))
    .find(existsSync);
  assert.ok(link, 'There is no tofu on the PATH. Run: npm run test:consumers');
  const cwd = await mkdtemp(join(tmpdir(), 'muster-tofu-'));
  closeAfterTest({ close: () => rm(cwd, { recursive: true, force: true }) });
  await copyFile(join(ROOT, 'test', 'consumers', 'opentofu.tf'), join(cwd, 'main.tf'));

  // Go sends all but loopback through the proxy, which is a dead end.
  let strayCalls = 0;
  const deadEnd = `http://127.0.0.1:${await listen(createServer((socket) => (strayCalls++, socket.destroy())))}`;
  const env = {
    HOME: cwd,
    HTTP_PROXY: deadEnd,
    HTTPS_PROXY: deadEnd,
    CHECKPOINT_DISABLE: '1',
    OS_CLIENT_CONFIG_FILE: t.cloud.cloudsFile,
  };
  const tofu = async (...args: string[]) => {
    const { code, stdout, stderr } = await startProcess(link, [args[0]!, '-no-color', ...args.slice(1)], { cwd, env })
      .ended;
    assert.equal(code, 0, stdout + stderr);
    return stdout;
  };
  await tofu('init', `-plugin-dir=${join(realpathSync(link), '..', '..', 'plugins')}`);
  await tofu('apply', '-auto-approve', '-input=false');
  const made = JSON.parse(await tofu('output', '-json', 'made'));
  assert.equal(strayCalls, 0);
  return made;
}

async function actionsOn(t: TestMuster, id: string) {
  const path = `/servers/${id}/os-instance-actions`;
  const actions = await t.cloud.session('test').list<{ action: string }>('compute', path, 'instanceActions');
  return actions.map(({ action }) => action);
}

describe('servers that a real OpenTofu made', () => {
  it('are imported with no reboot, and a later delete leaves the volume and the address', async () => {
    const t = await startMuster();
    const made = await applyWithTofu(t);
    const allActions = () => Promise.all(made.servers.map((id) => actionsOn(t, id)));
    const actions = [['create'], ['create'], ['attach_volume', 'create']];
    assert.deepEqual(await allActions(), actions);
    t.cloud.proxy.resetLog();

    const printed = await t.cli(['import', 'test', 'Web 1', 'Web 2', 'db']);
    assert.equal(printed.code, 0, printed.stderr);
    const specs = parseAllDocuments(printed.stdout).map((document) => document.toJS());
    const names = ['web-1', 'web-2', 'db'];
    assert.deepEqual(
      specs.map(({ name, existing }) => [name, existing]),
      names.map((name, index) => [name, made.servers[index]]),
    );
    const { networks, volumes, floatingIp } = specs[2].server;
    assert.deepEqual(
      [networks, volumes, floatingIp],
      [[{ port: made.port }], [{ volume: made.volume }], { address: made.address }],
    );

    const applied = await t.cli(['apply', '-f', '-', '--adopt', '--timeout', '90s'], { input: printed.stdout });
    assert.equal(applied.code, 0, applied.stderr);
    await afterAudits(t, 3);
    const { ok, items } = await t.muster.plan(specs);
    assert.deepEqual(
      [ok, ...items.map(({ action, drift, warnings }) => [action, drift, warnings])],
      [true, ...names.map(() => ['none', undefined, undefined])],
    );
    assert.deepEqual(
      t.cloud.proxy
        .writes()
        .map(({ method, path }) => `${method} ${path}`)
        .sort(),
      made.servers.map((id) => `POST /servers/${id}/metadata`).sort(),
    );
    assert.deepEqual(await allActions(), actions);

    await Promise.all(names.map((name) => remove(t, name)));
    await t.cloud.volumeOnce(made.volume, 'available');
    assert.deepEqual(await t.cloud.servers(), []);
    assert.deepEqual(
      (await t.cloud.floatingIps()).map((ip) => ip.floating_ip_address),
      [made.address],
    );
    assert.deepEqual(
      (await t.cloud.ports()).map(({ id }) => id),
      [made.port],
    );
  });
});
