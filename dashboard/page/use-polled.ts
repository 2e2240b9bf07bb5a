import { useEffect, useState } from 'preact/hooks';
import { AGE_HEADER } from '../snapshot.js';

const INTERVAL_MS = 1000;
/** Longer than the server waits for a worker. */
const TIMEOUT_MS = 20_000;

export interface Polled<T> {
  /** The same object for as long as the server's answer stays the same. */
  value?: T;
  /** When the server read the value, by the browser's clock. */
  readAtMs?: number;
  /** The last request to the dashboard's server failed. */
  isLost?: boolean;
}

/**
 * Follows a JSON document while the tab is visible. It polls, because a browser keeps only six connections to a
 * server: with a stream for each tab, the seventh would hang.
 */
export function usePolled<T>(url: string): Polled<T> {
  const [polled, setPolled] = useState<Polled<T>>({});
  useEffect(() => {
    let etag: string | null = null;
    let isBusy = false;
    const poll = async (): Promise<void> => {
      if (isBusy || document.hidden) return;
      isBusy = true;
      try {
        const headers = etag ? { 'if-none-match': etag } : undefined;
        const response = await fetch(url, { headers, cache: 'no-store', signal: AbortSignal.timeout(TIMEOUT_MS) });
        if (!response.ok && response.status !== 304) throw new Error(response.statusText);
        const age = response.headers.get(AGE_HEADER);
        const readAtMs = age === null ? undefined : Date.now() - Number(age);
        const fresh = response.ok ? ((await response.json()) as T) : undefined;
        etag = response.headers.get('etag');
        setPolled(({ value }) => ({ value: fresh ?? value, readAtMs }));
      } catch {
        setPolled((last) => ({ ...last, isLost: true }));
      }
      isBusy = false;
    };
    const tick = (): void => void poll();
    const timer = setInterval(tick, INTERVAL_MS);
    document.addEventListener('visibilitychange', tick);
    tick();
    return () => {
      clearInterval(timer);
      document.removeEventListener('visibilitychange', tick);
    };
  }, [url]);
  return polled;
}
