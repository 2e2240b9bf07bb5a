/** `npm run test:package`. Installs Muster as a user would, so it needs npm's registry. */
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { freePort } from '../../common/ports.js';
import { cleanEnv, ROOT, startProcess } from '../support/muster-process.js';
import { succeed, tempFolder } from './support.js';

const IMPORTER = `
import { loadSpecs, Muster, type Status } from 'openstack-muster';
import { type RunningWorker, startWorker } from 'openstack-muster/worker';
import { withLease } from 'openstack-muster/workflow';

export const start = (): Promise<RunningWorker> => startWorker({ maxCreates: 5 });
export const read = async (): Promise<Status> => (await Muster.connect()).get('pool/ci');
export const sizes = async (): Promise<number[]> => (await loadSpecs('.')).map((spec) => (spec.kind === 'Pool' ? spec.replicas : 1));
export const machines = async (muster: Muster): Promise<number> => (await muster.get('lease/job')).machines.length;
export const hold = (): Promise<string | undefined> => withLease({ pool: 'ci' }, async ({ machines }) => machines[0]?.name);
// @ts-expect-error: this would pass if the types had not been found
export const wrong = () => startWorker({ maxCreates: 'five' });
`;

const WHAT_THE_CLIENT_LOADS = `
import { createRequire } from 'node:module';
import 'openstack-muster';
const require = createRequire(import.meta.url);
console.log(require('openstack-muster/muster.schema.json').$schema, Object.keys(require.cache).join('\\n'));
`;

const REQUIRER = `
console.log(typeof require('openstack-muster').Muster, typeof require('openstack-muster/worker').startWorker);
`;

async function packedFile() {
  const folder = await tempFolder();
  const [{ filename }] = JSON.parse(
    await succeed('npm', ['pack', '--json', '--pack-destination', folder], { cwd: ROOT }),
  );
  return join(folder, filename);
}

/** A repository of the working tree, so that changes can be tried before they are committed. */
async function gitUrl() {
  const cwd = await tempFolder();
  const files = await succeed('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: ROOT });
  for (const file of files.split('\0').filter((name) => name && existsSync(join(ROOT, name)))) {
    await cp(join(ROOT, file), join(cwd, file));
  }
  const git = 'git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false';
  await succeed('sh', ['-c', `git init -q && git add . && ${git} commit -qm test`], { cwd });
  return `git+${pathToFileURL(cwd)}`;
}

for (const [how, source] of Object.entries({ 'the packed file': packedFile, 'a git URL': gitUrl })) {
  describe(`Muster, installed from ${how}`, function () {
    this.timeout('15m');
    let cwd: string, muster: string;
    const ports = async () => ['--port', `${await freePort()}`, '--ui-port', `${await freePort()}`];

    before(async () => {
      cwd = await tempFolder();
      muster = join(cwd, 'node_modules/.bin/muster');
      await writeFile(join(cwd, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
      const { devDependencies } = JSON.parse(await readFile(join(ROOT, 'package.json'), 'utf8'));
      const tools = ['typescript', '@types/node', 'tsx'].map((name) => `${name}@${devDependencies[name]}`);
      await succeed('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', await source(), ...tools], {
        cwd,
      });
    });

    // npm packs a git URL in the same way, and the next test runs the worker that it built.
    if (source === packedFile) {
      it('runs the demo', async () => {
        assert.match(await succeed(muster, ['demo', ...(await ports())], { cwd }), /servers created +12\n/);
      });
    }

    it('gives a TypeScript project its types, runs the SDK example, and serves the dashboard', async () => {
      await writeFile(join(cwd, 'importer.ts'), IMPORTER);
      await cp(join(ROOT, 'examples/sdk.ts'), join(cwd, 'example.ts'));
      const options = ['--strict', '--module', 'nodenext', '--types', 'node', '--skipLibCheck'];
      await succeed('npx', ['tsc', ...options, 'importer.ts', 'example.ts'], { cwd });

      const dev = startProcess(muster, ['dev', '--simulate', '--data-dir', 'state', ...(await ports())], { cwd });
      const [, address] = await dev.printed(/TEMPORAL_ADDRESS=(\S+)\n/);
      const env = { ...cleanEnv(), TEMPORAL_ADDRESS: address };
      assert.match(await succeed('node', ['example.js'], { cwd, env }), /Ready: 5 of 5.*All workers are gone/s);

      const [, dashboard] = await dev.printed(/Dashboard +(\S+)\n/);
      const page = await (await fetch(dashboard!)).text();
      const script = await fetch(new URL(/<script[^>]* src="([^"]+)"/.exec(page)![1]!, dashboard));
      assert.deepEqual([script.status, /javascript/.test(script.headers.get('content-type')!)], [200, true]);
    });

    // tsx turns every dependency into CommonJS too, so it fails on one that may only be imported.
    it('loads in a CommonJS program, under node and under tsx', async () => {
      await writeFile(join(cwd, 'requirer.cjs'), REQUIRER);
      assert.equal(await succeed('node', ['requirer.cjs'], { cwd }), 'function function\n');
      assert.equal(await succeed('npx', ['tsx', 'requirer.cjs'], { cwd }), 'function function\n');
    });

    it('exports the JSON Schema, and a client that loads no worker code', async () => {
      const loaded = await succeed('node', ['--input-type=module', '--eval', WHAT_THE_CLIENT_LOADS], { cwd });
      assert.match(loaded, /json-schema\.org.*@temporalio\/client/s);
      assert.doesNotMatch(loaded, /@temporalio\/(worker|workflow|core-bridge)|pino|undici/);
    });
  });
}
