import assert from 'node:assert/strict';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { DIST, ROOT, startProcess } from '../support/muster-process.js';

// Only CommonJS modules can be listed, so one that the client alone needs stands for it.
const PROGRAM = `
import { createRequire } from 'node:module';
const isLoaded = () => Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes('/socks-proxy-agent/'));
await import('${pathToFileURL(join(DIST, 'workers', 'index.js'))}');
const withWorker = isLoaded();
await import('@kubernetes/client-node');
console.log(withWorker, isLoaded());
`;

describe("Kubernetes's client", () => {
  it('is not loaded with the worker', async () => {
    const { stdout, stderr } = await startProcess(process.execPath, ['--input-type=module'], {
      input: PROGRAM,
      cwd: ROOT,
    }).ended;
    assert.equal(stdout, 'false true\n', stderr);
  });
});
