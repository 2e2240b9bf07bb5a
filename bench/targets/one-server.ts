import { eventually } from '../../test/support/eventually.js';
import { PATIENCE, rounded, startBench, TEMPLATE } from './setup.js';

const BOOTS_MS = [3000, 8000, 21_000, 60_000];

/** From the start of `muster apply` to its exit, less the boot; and the events that it took, and takes while idle. */
export async function oneServer(): Promise<object> {
  const t = await startBench({});
  const events = async (index: number): Promise<number> =>
    (await t.temporal.workflow.getHandle(`server/one-${index}`).describe()).historyLength;
  const overheadSeconds: number[] = [];
  const eventsToReady: number[] = [];
  for (const [index, bootMs] of BOOTS_MS.entries()) {
    t.cloud.simulator?.setBootMs(bootMs);
    const input = JSON.stringify({ kind: 'Server', name: `one-${index}`, cloud: 'test', server: TEMPLATE });
    const began = performance.now();
    const { code, stderr } = await t.cli(['apply', '-f', '-'], { input });
    if (code !== 0) throw new Error(stderr);
    overheadSeconds.push(rounded((performance.now() - began - bootMs) / 1000, 2));
    eventsToReady.push(await events(index));
  }

  t.cloud.proxy.resetLog();
  await eventually(() => t.cloud.proxy.count({ path: '/servers/detail' }) > 0, PATIENCE);
  return { overheadSeconds, eventsToReady, eventsWhileIdle: (await events(0)) - (eventsToReady[0] ?? 0) };
}
