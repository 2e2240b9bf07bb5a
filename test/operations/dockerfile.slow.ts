/** Follows the Dockerfile without a container engine: each stage is a folder, and its commands run on this machine. */
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { cp, mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { freePort } from '../../common/ports.js';
import { startMuster } from '../support/muster.js';
import { ROOT, startProcess } from '../support/muster-process.js';
import { serverSpec, succeed, tempFolder } from './support.js';

const read = (file: string) => readFile(join(ROOT, file), 'utf8');

async function buildContext() {
  const folder = await tempFolder();
  for (const [, path] of (await read('.dockerignore')).matchAll(/^!(.+)$/gm)) {
    await cp(join(ROOT, path!), join(folder, path!), { recursive: true });
  }
  return folder;
}

/** Gives the last stage's working folder, and the last use of each instruction. */
async function build() {
  const context = await buildContext();
  const stages: Record<string, string> = {};
  const last: Record<string, string> = {};
  let app = '';
  for (const [, instruction, rest] of (await read('Dockerfile')).matchAll(/^([A-Z]+) (.*)$/gm)) {
    const words = rest!.split(' ');
    last[instruction!] = rest!;
    if (instruction === 'FROM') stages[words.at(-1)!] = app = await tempFolder();
    if (instruction === 'RUN') await succeed('sh', ['-c', rest!], { cwd: app });
    if (instruction !== 'COPY' || words.at(-1)!.startsWith('/')) continue; // the system's files are the image's affair

    const from = words[0]!.startsWith('--from=') ? stages[words.shift()!.slice('--from='.length)]! : context;
    const target = join(app, words.pop()!);
    await mkdir(target, { recursive: true });
    for (const source of words.map((word) => join(from, word.replace(/^\/app\//, '')))) {
      const destination = (await stat(source)).isDirectory() ? target : join(target, basename(source));
      await cp(source, destination, { recursive: true, verbatimSymlinks: true });
    }
  }
  return { app, last };
}

describe('The Dockerfile', function () {
  this.timeout('15m');

  it('builds a worker that passes its health check and provisions on the simulator service', async () => {
    const { app: cwd, last } = await build();
    assert.match(last.USER!, /^[1-9]/);
    assert.ok(!existsSync(join(cwd, 'node_modules/mocha')));

    const [port, simulatorPort] = [`${await freePort()}`, `${await freePort()}`];
    const onLoopback = (json: string): string[] =>
      JSON.parse(json.replace('0.0.0.0', '127.0.0.1').replace('9464', port));
    const cloudsFile = join(await tempFolder(), 'clouds.yaml');
    await writeFile(
      cloudsFile,
      (await read('deploy/simulator/clouds.yaml')).replaceAll('simulator:5000', `127.0.0.1:${simulatorPort}`),
    );
    await startProcess('node', ['deploy/simulator/serve.js', '127.0.0.1', simulatorPort], { cwd }).printed(
      /Simulating/,
    );

    const t = await startMuster({ workers: 0 });
    const [program, ...args] = [...onLoopback(last.ENTRYPOINT!), ...onLoopback(last.CMD!)];
    const env = { ...t.env, NODE_ENV: 'production', OS_CLIENT_CONFIG_FILE: cloudsFile };
    const worker = startProcess(program!, args, { cwd, env });
    await worker.printed(/Worker started/);
    const [check, ...checkArgs] = onLoopback(last.HEALTHCHECK!.split(' CMD ')[1]!);
    await succeed(check!, checkArgs);

    const register = { ironic: { cloud: 'sim-admin', driver: 'fake-hardware' } };
    await t.muster.apply(serverSpec('web', { cloud: 'sim', server: { ...serverSpec('web').server, register } }));
    assert.ok((await t.until('server/web', 'Ready')).nodeUuid);
    assert.equal((await worker.end('SIGTERM')).code, 0);
  });
});
