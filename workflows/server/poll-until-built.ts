import { formatDuration } from '../../model/duration.js';
import { AttemptFailed } from '../runtime/failures.js';
import type { ServerContext } from './state.js';

/**
 * Calls `poll` until it gives true, for at most `buildTimeout` from `sinceMs`. Only a successful read that still says
 * "building" is a timeout. An outage, however long, is not.
 */
export async function pollUntilBuilt(
  server: ServerContext,
  sinceMs: number,
  timeoutMessage: string,
  poll: (untilMs: () => number) => Promise<boolean>,
): Promise<void> {
  const deadlineMs = sinceMs + server.policy.buildTimeoutMs;
  // After an outage the first successful read returns at once, so that the status stops showing the outage.
  while (!(await poll(() => (server.retries.failedCall ? 0 : deadlineMs)))) {
    if (Date.now() < deadlineMs) continue;
    const message = `${timeoutMessage} after ${formatDuration(Date.now() - sinceMs)}.`;
    throw new AttemptFailed({ reason: 'BuildTimeout', message });
  }
}
