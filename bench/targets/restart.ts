import { spawn } from 'node:child_process';
import { memberRef } from '../../model/ref.js';
import { eventually } from '../../test/support/eventually.js';
import { describeRun } from '../../test/support/temporal-runs.js';
import { PATIENCE, pool, rounded, startBench } from './setup.js';

const [POOLS, REPLICAS] = [6, 3];
/** Of each pool's history. A member's is about half as long. */
const EVENTS = 400;
const BUSY_PROGRAMS = 5;

/** How long a new worker on a crowded machine takes to replay workflows that all have work at once. */
export async function restart(): Promise<object> {
  const t = await startBench({ processes: true });
  const specs = Array.from({ length: POOLS }, (_, index) => ({ ...pool(REPLICAS), name: `p${index}` }));
  const pools = specs.map(({ name }) => `pool/${name}`);
  const members = specs.flatMap(({ name }) => Array.from({ length: REPLICAS }, (_, slot) => memberRef(name, slot)));
  const untilAll = (paused: boolean): Promise<unknown> =>
    Promise.all(
      [...pools, ...members].map((ref) =>
        eventually(async () => (await t.muster.get(ref)).paused === paused, PATIENCE),
      ),
    );

  await t.muster.apply(specs);
  await Promise.all(pools.map((ref) => t.muster.wait(ref)));
  while ((await describeRun(t.temporal, 'pool/p0')).historyLength < EVENTS) {
    for (const signal of ['pause', 'resume'] as const) {
      await Promise.all(pools.map((ref) => t.muster[signal](ref)));
      await untilAll(signal === 'pause');
    }
  }

  await t.worker.kill();
  await Promise.all([...pools, ...members].map((ref) => t.temporal.workflow.getHandle(ref).signal('pause')));
  await t.startWorker();
  const busy = Array.from({ length: BUSY_PROGRAMS }, () => spawn('sh', ['-c', 'while :; do :; done']));
  const beganAtMs = Date.now();
  await untilAll(true).finally(() => busy.forEach((program) => program.kill()));
  return { seconds: rounded((Date.now() - beganAtMs) / 1000) };
}
