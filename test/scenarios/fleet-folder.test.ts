import assert from 'node:assert/strict';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Destruction, PlanReport } from '../../client/index.js';
import type { Spec } from '../../model/spec.js';
import { eventually } from '../support/eventually.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { stateful } from '../support/parts.js';
import { poolSpec, serverSpec, WITH_PARTS } from '../support/specs.js';
import { tempFolder } from '../support/temp-folder.js';

const PRUNE = ['--prune', '-l', 'env=prod'];
const NETWORKED = { networks: ['lab-net'] };

/** By the cloud's id, each thing in the words that `foretold` uses. An address that is given out again has a new id. */
async function contents({ cloud }: TestMuster) {
  const [servers, volumes, ports, ips] = await Promise.all([
    cloud.servers(),
    cloud.volumes(),
    cloud.ports(),
    cloud.floatingIps(),
  ]);
  return new Map<string, string>([
    ...servers.map(({ id, name }) => [id, `server/${name} ${id}`] as const),
    ...servers.flatMap(({ id, name, image }) => (image ? [[`disk ${id}`, `rootDisk server/${name}`] as const] : [])),
    ...volumes.map(({ id }) => [id, `volume ${id}`] as const),
    ...ports.flatMap((port) => port.fixed_ips.map(({ ip_address: ip }) => [`${port.id} ${ip}`, `fixedIp ${ip}`])),
    ...ips.map((ip) => [ip.id, `floatingIp ${ip.floating_ip_address}`] as const),
  ]);
}

function foretold(all: Destruction[], key: 'lost' | 'kept') {
  return all
    .flatMap((each) => each[key] ?? [])
    .map(({ ref, kind, id, name }) => (id ? `volume ${id}` : `${kind} ${name ?? ref}`));
}

/** Runs the plan and then the command, and checks that the cloud changed exactly as the plan said. */
async function step(t: TestMuster, planArgs: string[], args: string[]) {
  const run = async (line: string[]) => {
    const { code, stdout, stderr } = await t.cli([...line, '--json']);
    assert.equal(code, 0, `muster ${line.join(' ')}\n${stdout}${stderr}`);
    return JSON.parse(stdout);
  };
  const before = await contents(t);
  t.cloud.proxy.resetLog();
  const plan: PlanReport = await run(planArgs);
  assert.deepEqual(t.cloud.proxy.writes(), []);
  await run(args);

  const all = [...plan.items, ...(plan.prune ?? [])];
  const going = all.flatMap((each) => each.going ?? []).map(({ ref, serverId }) => `${ref} ${serverId}`);
  // Nova deletes a server's ports a moment after the server.
  const after = await eventually(async () => {
    const now = await contents(t);
    const gone = [...before].flatMap(([id, what]) => (now.has(id) ? [] : what));
    assert.deepEqual(gone.sort(), [...going, ...foretold(all, 'lost')].sort());
    return now;
  });
  const stayed = [...before].flatMap(([id, what]) => (after.has(id) ? what : []));
  for (const kept of foretold(all, 'kept')) assert.ok(stayed.includes(kept), kept);
  const built = [...after].filter(([id, what]) => !before.has(id) && what.startsWith('server/'));
  assert.equal(
    built.length,
    plan.items.reduce((sum, { create, replace }) => sum + create + replace, 0),
  );
  return plan;
}

const outline = ({ items }: PlanReport) =>
  Object.fromEntries(
    items.map(({ ref, action, changes = [], going = [] }) => [
      ref,
      [action, ...changes.map(({ key, effect }) => `${key} ${effect}`), ...going.map((it) => it.action)],
    ]),
  );

describe('a folder of specs', () => {
  it('is applied, changed, pruned and rolled back, and plan foretells each step exactly', async function () {
    this.timeout(600_000);
    const t = await startMuster({ workerOptions: { auditInterval: '1h' } });
    const folder = await tempFolder();
    const write = (spec: Spec, labels = {}) =>
      writeFile(join(folder, `${spec.name}.json`), JSON.stringify({ ...spec, labels: { env: 'prod', ...labels } }));
    const applyFolder = (...flags: string[]) =>
      step(t, ['plan', '-f', folder, ...PRUNE, ...flags], ['apply', '-f', folder, ...PRUNE, '--yes', ...flags]);

    await write(poolSpec('web', 2, { ...NETWORKED, userData: 'first' }));
    await write(serverSpec('db', stateful('delete')));
    await write(serverSpec('cache', WITH_PARTS));
    const created = await applyFolder();
    assert.deepEqual(outline(created), { 'server/cache': ['create'], 'server/db': ['create'], 'pool/web': ['create'] });

    await write(poolSpec('web', 1, { ...NETWORKED, userData: 'password: hunter2' }));
    await write(serverSpec('db', { ...stateful('delete'), floatingIp: undefined }));
    await write(serverSpec('cache', WITH_PARTS), { tier: 'back' });
    const changed = await applyFolder('--replace');
    assert.deepEqual(outline(changed), {
      'server/cache': ['update', 'labels.tier in-place'],
      'server/db': [
        'replace',
        'server.floatingIp.network new-machine',
        'server.floatingIp.stable new-machine',
        'replace',
      ],
      'pool/web': ['replace', 'replicas in-place', 'server.userData new-machine', 'delete', 'replace'],
    });
    assert.doesNotMatch(JSON.stringify(changed), /hunter2/);
    assert.deepEqual(
      changed.items[1]!.kept!.map(({ kind }) => kind),
      ['dataVolume', 'fixedIp'],
    );

    await Promise.all(['cache', 'db'].map((name) => rm(join(folder, `${name}.json`))));
    const pruned = await applyFolder();
    assert.deepEqual(outline(pruned), { 'pool/web': ['none'] });
    assert.deepEqual(
      pruned.prune!.map(({ ref, lost }) => [ref, ...lost!.map(({ kind }) => kind)]),
      [
        ['server/cache', 'bootVolume', 'fixedIp', 'floatingIp'],
        ['server/db', 'rootDisk', 'dataVolume', 'fixedIp'],
      ],
    );

    const rollback = ['rollback', 'pool/web', '--replace'];
    const rolledBack = await step(t, [...rollback, '--dry-run'], [...rollback, '--yes']);
    assert.deepEqual(rolledBack.items[0]!.changes, [
      { key: 'replicas', from: 1, to: 2, effect: 'in-place' },
      { key: 'server.userData', from: '(17 characters)', to: '(5 characters)', effect: 'new-machine' },
    ]);

    assert.equal((await t.cli(['delete', '-f', folder, '--yes'])).code, 0);
    await eventually(() => t.cloud.assertEmpty());
  });
});
