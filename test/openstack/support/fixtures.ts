import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Clouds, type CloudsOptions } from '../../../openstack/index.js';

const cleanUps: (() => unknown)[] = [];

export function onCleanUp(step: () => unknown) {
  cleanUps.push(step);
}

export async function cleanUp() {
  for (const step of cleanUps.splice(0).reverse()) await step();
}

export type Files = Record<string, string | Buffer>;

/** A scratch folder that is both the home and the working directory. */
export function workspace(files: Files = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'muster-openstack-'));
  onCleanUp(() => rmSync(dir, { recursive: true }));
  const write = (name: string, content: string | Buffer) => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  return { dir, write };
}

export function cloudsWith(files: Files, env: NodeJS.ProcessEnv = {}, options: CloudsOptions = {}) {
  const { dir, write } = workspace(files);
  const warnings: string[] = [];
  const onWarning = (message: string) => warnings.push(message);
  const clouds = new Clouds({ cwd: dir, env: { HOME: dir, ...env }, onWarning, ...options });
  onCleanUp(() => clouds.close());
  return { clouds, dir, write, warnings };
}

export async function failure<T>(type: new (...args: never[]) => T, work: Promise<unknown>): Promise<T> {
  const error = await work.then(
    () => assert.fail(`expected a ${type.name}`),
    (thrown: unknown) => thrown,
  );
  assert.ok(error instanceof type, `expected a ${type.name}, got ${String(error)}`);
  return error;
}

/** Moves `Date.now` forward until the end of the test. Timers keep their pace. */
export function skipTime(ms: number) {
  const { now } = Date;
  Date.now = () => now() + ms;
  onCleanUp(() => (Date.now = now));
}
