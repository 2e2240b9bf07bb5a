import { startWorker } from '../../workers/index.js';
import type { WorkerFlags } from '../service/flags.js';
import { runService } from '../service/lifetime.js';

export function worker(flags: WorkerFlags): Promise<never> {
  return runService(async ({ interrupted }) => {
    const running = await startWorker(flags);
    await Promise.race([running.done, interrupted]);
    await running.stop();
  });
}
