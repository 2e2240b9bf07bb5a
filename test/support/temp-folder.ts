import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { closeAfterTest } from './muster-hooks.js';

export async function tempFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'muster-test-'));
  closeAfterTest({ close: () => rm(folder, { recursive: true, force: true }) });
  return folder;
}
