// How long a person waits for the CLI, from the start of its process.
import { closeFixtures } from '../../test/support/muster-hooks.js';
import type { TestMuster } from '../../test/support/muster.js';
import { spreadOf, type Spread } from '../peers/summary.js';
import { PATIENCE, pool, rounded, startBench, TEMPLATE } from './setup.js';

const RUNS = { apply: 5, get: 21 };
const SERVERS = 40;

async function succeed(t: TestMuster, args: string[], input?: object): Promise<void> {
  const { code, stderr } = await t.cli(args, { input: input && JSON.stringify(input) });
  if (code !== 0) throw new Error(stderr);
}

async function secondsToFirstCreate(t: TestMuster, name: string): Promise<number> {
  t.cloud.proxy.resetLog();
  const beganAtMs = Date.now();
  await succeed(t, ['apply', '-f', '-'], { ...pool(SERVERS), name });
  return (t.cloud.proxy.creates()[0]!.receivedAt - beganAtMs) / 1000;
}

/** A worker that has just started has yet to log in, and to compile its code. */
export async function firstCreate(): Promise<Record<string, Spread>> {
  const [newWorker, usedWorker]: [number[], number[]] = [[], []];
  while (newWorker.length < RUNS.apply) {
    const t = await startBench({ bootMs: 500 });
    newWorker.push(await secondsToFirstCreate(t, 'first'));
    usedWorker.push(await secondsToFirstCreate(t, 'second'));
    await closeFixtures();
  }
  return { newWorker: spreadOf(newWorker), usedWorker: spreadOf(usedWorker) };
}

export async function get(): Promise<Record<string, Spread>> {
  const t = await startBench({ bootMs: 500 });
  await t.muster.apply({ kind: 'Server', name: 'web', cloud: 'test', server: TEMPLATE });
  await t.muster.wait('server/web', PATIENCE);
  const seconds: number[] = [];
  while (seconds.length < RUNS.get) {
    const beganAtMs = performance.now();
    await succeed(t, ['get', 'server/web']);
    seconds.push(rounded((performance.now() - beganAtMs) / 1000, 2));
  }
  return { seconds: spreadOf(seconds) };
}
