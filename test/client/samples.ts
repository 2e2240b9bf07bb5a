import assert from 'node:assert/strict';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { MusterError } from '../../client/index.js';
import { closeAfterTest } from '../support/muster-hooks.js';

export const SERVER_YAML = `kind: Server
name: web
cloud: test
server:
  image: lab-image
  flavor: tiny
  networks: []
`;

export const SERVER = {
  kind: 'Server' as const,
  name: 'web',
  cloud: 'test',
  server: { image: 'lab-image', flavor: 'tiny', networks: [] },
};

export const POOL = { ...SERVER, kind: 'Pool' as const, name: 'ci', replicas: 2 };

/** A folder with these files, for the length of one test. */
export async function folderWith(files: Record<string, string | Buffer>) {
  const folder = await mkdtemp(join(tmpdir(), 'muster-specs-'));
  closeAfterTest({ close: () => rm(folder, { recursive: true }) });
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content);
  }
  return folder;
}

/** The MusterError with this code that `work` must fail with. */
export async function failure(work: Promise<unknown>, code: string) {
  const error = await work.then(
    (result) => assert.fail(`Expected ${code}, but got ${JSON.stringify(result)}`),
    (thrown) => thrown,
  );
  assert.ok(error instanceof MusterError, error);
  assert.equal(error.code, code, error.message);
  return error;
}
