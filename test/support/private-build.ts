import { cp, readFile, realpath, symlink, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { tempFolder } from './temp-folder.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const BUNDLE = 'workers/workflow-bundle.cjs';

export interface Patch {
  /** Under `dist/`. */
  file: string;
  /** Global, and must match exactly once. */
  find: RegExp;
  replace: string;
}

/** Copies the build into `folder`, where a patch harms nobody and a rebuild cannot change a run halfway. */
export async function copyBuild(folder: string, ...patches: Patch[]) {
  await cp(resolve(process.env.MUSTER_DIST || ROOT, 'dist'), join(folder, 'dist'), { recursive: true });
  await cp(join(ROOT, 'package.json'), join(folder, 'package.json'));
  await symlink(await realpath(join(ROOT, 'node_modules')), join(folder, 'node_modules'));
  for (const patch of patches) await applyPatch(folder, patch);
}

async function applyPatch(folder: string, patch: Patch) {
  const file = join(folder, 'dist', patch.file);
  const code = await readFile(file, 'utf8');
  const count = code.match(patch.find)?.length ?? 0;
  if (count !== 1) throw new Error(`The patch no longer applies: ${patch.find} is in ${patch.file} ${count} times.`);
  await writeFile(file, code.replace(patch.find, patch.replace));
}

/** A folder for a worker's `build`, which is removed after the test. */
export async function patchedBuild(...patches: Patch[]) {
  const folder = await tempFolder();
  await copyBuild(folder, ...patches);
  return folder;
}
