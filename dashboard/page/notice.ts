// Why the page cannot be taken at its word, if it cannot.
import type { Snapshot } from '../snapshot.js';
import type { Polled } from './use-polled.js';

/** Well beyond the server's longest pause. */
const STALE_AFTER_MS = 30_000;

export interface Notice {
  title: string;
  text: string;
  /** What the page shows is no longer being renewed. */
  isStale: boolean;
}

export function noticeOf({ value, readAtMs, isLost }: Polled<Snapshot>, nowMs: number): Notice | undefined {
  if (isLost) {
    const text = 'Check that muster dashboard or muster dev still runs. This page keeps trying.';
    return { title: "The dashboard's server does not answer", text, isStale: true };
  }
  if (value?.failure) {
    const { code, message, nextStep } = value.failure;
    const title = code === 'TemporalUnavailable' ? 'Temporal is unreachable' : 'Temporal cannot be read';
    return { title, text: `${message} ${nextStep}`, isStale: true };
  }
  if (readAtMs !== undefined && nowMs - readAtMs > STALE_AFTER_MS)
    return { title: 'Waiting for news', text: 'No read of Temporal has finished lately.', isStale: true };
  if (value?.worker === 'missing') {
    const text = 'Nothing is built, healed or deleted, and this is only what Temporal has on record.';
    return { title: 'No worker answers', text: `${text} Start one with muster worker.`, isStale: false };
  }
  if (value?.worker === 'slow') {
    const text = "They are busy or have just stopped, so pools' counts and problems may be behind.";
    return { title: 'Workers are slow to answer', text, isStale: false };
  }
  return undefined;
}
