// The inventories, as the real programs read them. None of these commands connects to anything.
import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { renderAnsible, renderPrometheus, renderSshConfig, type Reachable } from '../../cli/render/inventory.js';
import { eventually } from '../support/eventually.js';
import { cleanEnv, startProcess } from '../support/muster-process.js';
import { startMuster } from '../support/muster.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, untilProblem } from '../support/suite.js';
import { terminate } from '../support/temporal-runs.js';
import { succeed, tempFolder } from './support.js';

async function saved(name: string, text: string) {
  const folder = await tempFolder();
  await writeFile(join(folder, name), text);
  return folder;
}

async function readByAnsible(text: string) {
  const cwd = await saved('hosts.yaml', text);
  const env = { ...cleanEnv(), LC_ALL: 'C.UTF-8', ANSIBLE_HOME: cwd, ANSIBLE_INVENTORY_UNPARSED_FAILED: 'true' };
  const { code, stdout, stderr } = await startProcess('ansible-inventory', ['-i', 'hosts.yaml', '--list'], { cwd, env })
    .ended;
  // A bad name of a group is only a warning.
  assert.deepEqual([code, stderr], [0, '']);
  const { _meta, all: _all, ...groups } = JSON.parse(stdout);
  const members = Object.entries<{ hosts: string[] }>(groups).map(([name, { hosts }]) => [name, hosts.sort().join()]);
  return { groups: Object.fromEntries(members), variables: _meta.hostvars };
}

async function hostNameBySsh(text: string, host: string) {
  const cwd = await saved('config', text);
  return /^hostname (.*)$/m.exec(await succeed('ssh', ['-G', '-F', 'config', host], { cwd }))?.[1];
}

async function checkedByPromtool(text: string) {
  const cwd = await saved('targets.json', text);
  const config = { scrape_configs: [{ job_name: 'node', file_sd_configs: [{ files: ['targets.json'] }] }] };
  await writeFile(join(cwd, 'prometheus.yml'), JSON.stringify(config));
  assert.doesNotMatch(await succeed('promtool', ['check', 'config', 'prometheus.yml'], { cwd }), /WARNING/);
  return JSON.parse(text);
}

describe('muster inventory', () => {
  it('hands out the servers that are well, and names the others', async () => {
    const t = await startMuster({ workerOptions: { auditInterval: '1s' } });
    const networks = ['lab-net'];
    const web = poolSpec('web-tier', 2, { networks, floatingIp: { network: 'public' } });
    const servers = ['db', 'stopped', 'gone', 'cut'].map((name) => serverSpec(name, { networks }));
    const [, db, stopped, gone] = await Promise.all(
      [{ ...web, labels: { env: 'prod' } }, ...servers].map((spec) => applyUntilReady(t, spec)),
    );
    await t.cloud.serverAction(stopped!.serverId!, { 'os-stop': null });
    await t.cloud.deleteServer(gone!.serverId!);
    await terminate(t.temporal, 'server/cut');
    await Promise.all([
      untilProblem(t, 'server/stopped', 'ServerStopped'),
      untilProblem(t, 'server/gone', 'ServerGone'),
    ]);
    const floating = (await t.status('server/web-tier-0')).addresses!.find(({ type }) => type === 'floating')!.address;
    await eventually(async () => {
      const states = (await t.muster.inventory()).map(({ state }) => state);
      assert.deepEqual(states, ['unmanaged', 'ready', 'gone', 'unhealthy', 'ready', 'ready']);
      return true;
    });
    // With no worker, no workflow can have been asked.
    await t.worker.stop();

    const [ansible, ssh, prometheus] = await Promise.all([
      t.cli(['inventory', '--format', 'ansible']),
      t.cli(['inventory', '--format', 'ssh', '-l', 'env=prod']),
      t.cli(['inventory', '--format', 'prometheus', '--port', '8080', '--cloud', 'test']),
    ]);
    assert.equal(
      ansible.stderr,
      'Left out (unmanaged): cut.\nLeft out (gone): gone.\nLeft out (unhealthy): stopped.\n',
    );
    const { groups, variables } = await readByAnsible(ansible.stdout);
    const members = 'web-tier-0,web-tier-1';
    const all = `db,${members}`;
    assert.deepEqual(groups, {
      muster_servers: all,
      cloud_test: all,
      zone_nova: all,
      pool_web_tier: members,
      label_env_prod: members,
    });
    const { ansible_host, muster_image, muster_flavor, muster_server_id } = variables.db;
    assert.deepEqual(
      [ansible_host, muster_image, muster_flavor, muster_server_id],
      [db!.addresses![0]!.address, 'lab-image', 'tiny', db!.serverId],
    );

    assert.equal(await hostNameBySsh(ssh.stdout, 'web-tier-0'), floating);
    assert.equal(await hostNameBySsh(ssh.stdout, 'db'), 'db');

    const targets = await checkedByPromtool(prometheus.stdout);
    assert.equal(targets.map(({ labels }) => labels.server).join(), `db,stopped,${members}`);
    assert.deepEqual(targets[2], {
      targets: [`${floating}:8080`],
      labels: { server: 'web-tier-0', cloud: 'test', pool: 'web-tier', zone: 'nova', label_env: 'prod' },
    });
  });

  it("keeps a cloud's names as text, and IPv6 addresses as addresses", async () => {
    const template = '{{ 6 * 7 }} "x" \\ {% raw %}';
    const server = (name: string, address: string, rest: Partial<Reachable>): Reachable => ({
      ...{ ref: `server/${name}`, name, state: 'ready', paused: false, cloud: 'my cloud', labels: {} },
      addresses: [{ address, network: `${template}\nHost *\u001b[2J\ud800\uffff`, type: 'fixed', version: 6 }],
      address,
      ...rest,
    });
    // YAML 1.1 takes the first name for false, and the first address for a number.
    const servers = [
      server('no', '2001:0:0:0:0:0:0:1', { zone: '東京', image: template, labels: { 'a.b': 'on', 'x/y': '1.10' } }),
      server('007', '2001:db8::2', { zone: '大阪', labels: { 'a-b': 'on' } }),
    ];
    const warnings: string[] = [];
    const warn = (warning: string) => void warnings.push(warning);

    const { groups, variables } = await readByAnsible(renderAnsible(servers, warn).join('\n'));
    assert.deepEqual(groups, {
      muster_servers: '007,no',
      cloud_my_cloud: '007,no',
      label_x_y_1_10: 'no',
      zone_u6771u4eac: 'no',
      zone_u5927u962a: '007',
    });
    assert.equal(variables.no.ansible_host, '2001:0:0:0:0:0:0:1');
    assert.deepEqual(variables.no.muster_labels, servers[0]!.labels);
    assert.deepEqual(variables.no.muster_image, { __ansible_unsafe: template });
    assert.deepEqual(variables.no.muster_addresses[0].network, { __ansible_unsafe: `${template} Host *\ufffd` });

    assert.equal(await hostNameBySsh(renderSshConfig(servers).join('\n'), 'no'), '2001::1');
    const [, target] = await checkedByPromtool(renderPrometheus(servers, 9100, warn).join('\n'));
    assert.deepEqual(target, {
      targets: ['[2001:db8::2]:9100'],
      labels: { server: '007', cloud: 'my cloud', zone: '大阪' },
    });
    assert.deepEqual(warnings, [
      'The group label_a_b_on is left out, as it would mean label a.b=on and label a-b=on.',
      'The label label_a_b is left out, as it would mean label a.b and label a-b.',
    ]);
  });
});
