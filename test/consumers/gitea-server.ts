/** A real Gitea with Actions on loopback, and a stand-in for its runner, which speaks the runner's protocol. */
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmod, mkdir, writeFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from '../../common/ports.js';
import { killWithParent } from '../../dev-server/kill-with-parent.js';
import { eventually } from '../support/eventually.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import { tempFolder } from '../support/temp-folder.js';

/** Gitea refuses to run as root. */
const ACCOUNT = process.getuid!() === 0 ? { username: 'nobody', uid: 65534, gid: 65534 } : userInfo();
const SCOPE = 'repos/lab/app';

export async function startGitea() {
  const [folder, port] = await Promise.all([tempFolder(), freePort()]);
  const url = `http://127.0.0.1:${port}`;
  const config = join(folder, 'custom', 'conf', 'app.ini');
  await mkdir(join(config, '..'), { recursive: true });
  await writeFile(config, settings(url, port));
  await promisify(execFile)('chown', ['-R', `${ACCOUNT.uid}:${ACCOUNT.gid}`, folder]);
  await chmod(folder, 0o755);

  const env = { PATH: process.env.PATH, HOME: folder, USER: ACCOUNT.username, GITEA_WORK_DIR: folder };
  const options = { env, cwd: folder, uid: ACCOUNT.uid, gid: ACCOUNT.gid };
  const child = spawn('gitea', ['web'], options);
  killWithParent(child);
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));
  const ended = once(child, 'close');
  closeAfterTest({ close: () => (child.kill('SIGKILL'), ended), report: async () => log.slice(-2000) });
  await eventually(async () => (await fetch(`${url}/api/healthz`)).ok);

  const user = '--admin --username lab --email lab@example.invalid --random-password --must-change-password=false';
  const args = `admin user create ${user} --access-token --access-token-scopes all`.split(' ');
  const [token] = /[0-9a-f]{40}/.exec((await promisify(execFile)('gitea', args, options)).stdout)!;

  async function api(method: string, path: string, body?: object) {
    const headers = { authorization: `token ${token}`, 'content-type': 'application/json' };
    const response = await fetch(`${url}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    assert.ok(response.ok, `${method} ${path}: ${response.status}`);
    return response.json();
  }
  await api('POST', 'user/repos', { name: 'app', auto_init: true });

  return {
    token,
    env: { GITEA_URL: url, GITEA_SCOPE: SCOPE, GITEA_TOKEN: token },
    jobs: async () => (await api('GET', `${SCOPE}/actions/jobs`)).jobs,
    runners: async () => (await api('GET', `${SCOPE}/actions/runners`)).runners,
    registrationToken: async () => (await api('POST', `${SCOPE}/actions/runners/registration-token`)).token,
    /** Commits a workflow that runs for that commit alone, with a job for each label. */
    push(name: string, labels: string[]) {
      const jobs = Object.fromEntries(
        labels.map((label, index) => [`${name}${index}`, { 'runs-on': label, steps: [{ run: 'true' }] }]),
      );
      const path = `.gitea/workflows/${name}.yaml`;
      const content = Buffer.from(JSON.stringify({ on: { push: { paths: [path] } }, jobs })).toString('base64');
      return api('POST', `${SCOPE}/contents/${path}`, { content });
    },
  };
}

/** Takes one job with the credential in a `.runner` file, and finishes it when `mayFinish` allows. */
export async function runOneJob(runnerFile: string, mayFinish: () => boolean, signal: AbortSignal) {
  const { address, uuid, token } = JSON.parse(runnerFile);
  async function call(method: string, body: object) {
    const headers = { 'content-type': 'application/json', 'x-runner-uuid': uuid, 'x-runner-token': token };
    const path = `api/actions/runner.v1.RunnerService/${method}`;
    return (await fetch(`${address}/${path}`, { method: 'POST', headers, body: JSON.stringify(body) })).json();
  }
  const task = await eventually(async () => (signal.aborted ? {} : (await call('FetchTask', {})).task));
  await eventually(() => signal.aborted || mayFinish());
  if (!signal.aborted) await call('UpdateTask', { state: { id: task.id, result: 'RESULT_SUCCESS' } });
}

const settings = (url: string, port: number) => `RUN_USER = ${ACCOUNT.username}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
DOMAIN = 127.0.0.1
ROOT_URL = ${url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[actions]
ENABLED = true
DEFAULT_ACTIONS_URL = self
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`;
