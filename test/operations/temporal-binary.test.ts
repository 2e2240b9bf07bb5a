import assert from 'node:assert/strict';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findTemporal } from '../../dev-server/binary.js';
import { tempFolder } from './support.js';

async function program(path: string, script = '') {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, `#!/bin/sh\n${script}`, { mode: 0o755 });
  return path;
}

describe("Finding Temporal's CLI", () => {
  let home: string, cached: string, env: Record<string, string>;
  const find = (more = {}) => findTemporal({ ...env, ...more }, () => undefined);

  beforeEach(async () => {
    home = await tempFolder();
    cached = join(home, 'cache/muster/temporal/bin/temporal');
    env = { PATH: join(home, 'bin'), XDG_CACHE_HOME: join(home, 'cache') };
  });

  it('prefers the setting to PATH, and PATH to the cache', async () => {
    await program(cached);
    assert.equal(await find(), cached);
    const onPath = await program(join(home, 'bin/temporal'));
    assert.equal(await find(), onPath);
    const chosen = await program(join(home, 'mine'));
    assert.equal(await find({ MUSTER_TEMPORAL_BIN: chosen }), chosen);
  });

  it('refuses a setting that names no program, rather than use another', async () => {
    await program(cached);
    await assert.rejects(find({ MUSTER_TEMPORAL_BIN: home }), /MUSTER_TEMPORAL_BIN is .*not a program/);
  });

  it('fills the cache from conda-forge alone, and leaves nothing else there', async () => {
    // Stands in for micromamba: its fifth argument is the prefix.
    await program(join(home, 'bin/micromamba'), '/bin/mkdir -p "$5/bin" && echo "$@" >"$5/bin/temporal"');
    assert.equal(await find(), cached);
    assert.match(await readFile(cached, 'utf8'), /--override-channels --channel conda-forge temporalio-cli/);
    assert.deepEqual(await readdir(join(home, 'cache/muster')), ['temporal']);
  });
});
