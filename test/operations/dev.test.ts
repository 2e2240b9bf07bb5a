import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { DASHBOARD_PORT } from '../../cli/service/flags.js';
import { freePort, isPortFree } from '../../common/ports.js';
import type { Snapshot } from '../../dashboard/snapshot.js';
import { eventually } from '../support/eventually.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import { cleanEnv, startCli } from '../support/muster-process.js';
import { get, serverSpec, tempFolder } from './support.js';

function startDev(folder: string, port: number, uiPort: number) {
  return startCli(['dev', '--simulate', '--data-dir', folder, '--port', `${port}`, '--ui-port', `${uiPort}`]);
}

describe('muster dev', () => {
  it('keeps its state through a kill, which leaves no Temporal behind', async () => {
    const [folder, port, uiPort] = [await tempFolder(), await freePort(), await freePort()];
    const env = { ...cleanEnv(), TEMPORAL_ADDRESS: `127.0.0.1:${port}` };
    const muster = async (args: string[], input?: string) => {
      const { code, stdout, stderr } = await startCli([...args, '--json'], { env, input }).ended;
      assert.equal(code, 0, `muster ${args.join(' ')}: ${stderr}`);
      return JSON.parse(stdout);
    };

    // If this fails, another program has the dashboard's default port, which is as good.
    const squatter = createServer()
      .on('error', () => undefined)
      .listen(DASHBOARD_PORT, '127.0.0.1');
    closeAfterTest({ close: async () => squatter.close() });

    const first = startDev(folder, port, uiPort);
    const [, dashboard] = await first.printed(/Muster is running.*\n +Dashboard (\S+)\n/);
    assert.equal((await get(uiPort, '/')).status, 200);
    await muster(['apply', '-f', '-'], JSON.stringify(serverSpec('web', { cloud: 'sim' })));
    const { serverId } = await muster(['get', 'server/web']);
    const { resources, workflowsUrl } = (await (await fetch(`${dashboard}/api/fleet`)).json()) as Snapshot;
    assert.equal(resources?.[0]?.ref, 'server/web');
    assert.equal(workflowsUrl, `http://127.0.0.1:${uiPort}/namespaces/default/workflows/`);

    const intruder = await startDev(folder, await freePort(), await freePort()).ended;
    assert.equal(intruder.code, 1);
    assert.match(intruder.stderr, new RegExp(`Process ${first.child.pid} is using`));

    await first.end('SIGKILL');
    await eventually(async () => (await isPortFree(port)) && isPortFree(uiPort));

    const second = startDev(folder, port, uiPort);
    await second.printed(/Muster is running/);
    const after = await muster(['get', 'server/web']);
    assert.deepEqual([after.phase, after.serverId], ['Ready', serverId]);
    assert.equal((await muster(['quota', 'sim'])).instances.used, 1);

    assert.equal((await second.end('SIGINT')).code, 0);
    assert.ok(await isPortFree(port));
  });

  it('names a database that is damaged, and the ways out, and leaves it as it is', async () => {
    const folder = await tempFolder();
    const [file, garbage] = [join(folder, 'temporal.db'), 'Not a database. '.repeat(500)];
    await writeFile(file, garbage);
    const { code, stderr } = await startDev(folder, await freePort(), await freePort()).ended;
    assert.deepEqual([code, await readFile(file, 'utf8')], [1, garbage]);
    assert.ok(stderr.includes(`${file} may be damaged. Put back a backup`), stderr);
  });

  it('names a port that is taken', async () => {
    const squatter = createServer().listen(0, '127.0.0.1');
    await once(squatter, 'listening');
    closeAfterTest({ close: async () => squatter.close() });
    const { port } = squatter.address() as AddressInfo;

    const { code, stderr } = await startDev(await tempFolder(), port, await freePort()).ended;
    assert.equal(code, 1);
    assert.match(stderr, new RegExp(`^\\S+ Port ${port} is in use.*--port\\.\n$`));
  });
});
