import { setMaxListeners } from 'node:events';
import { Muster } from '../client/muster.js';

export async function withMuster(work: (muster: Muster) => Promise<void>): Promise<void> {
  const muster = await Muster.connect();
  try {
    await work(muster);
  } finally {
    await muster.close();
  }
}

/** Runs `work` with a signal that Ctrl-C aborts. At other times Ctrl-C simply ends the process. */
export async function interruptible<T>(work: (stop: AbortController) => Promise<T>): Promise<T> {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const onInterrupt = (): void => stop.abort();
  process.on('SIGINT', onInterrupt);
  try {
    return await work(stop);
  } finally {
    process.off('SIGINT', onInterrupt);
  }
}
