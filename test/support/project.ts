import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { closeAfterTest } from './muster-hooks.js';
import { DIST, ROOT } from './muster-process.js';

/** The folder of a user's project that has this build and Temporal's SDK installed. */
export async function projectWithMuster() {
  const folder = await mkdtemp(join(tmpdir(), 'muster-example-'));
  closeAfterTest({ close: () => rm(folder, { recursive: true }) });
  await mkdir(join(folder, 'node_modules'));
  await writeFile(join(folder, 'package.json'), JSON.stringify({ type: 'module' }));
  await symlink(dirname(DIST), join(folder, 'node_modules', 'openstack-muster'));
  await symlink(join(ROOT, 'node_modules', '@temporalio'), join(folder, 'node_modules', '@temporalio'));
  return folder;
}
