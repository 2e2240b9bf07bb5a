import type { Cause } from '../../model/reasons.js';
import { causeOf } from './failures.js';

/**
 * The second layer of retry. Temporal's own retries, the first layer, are hidden from the workflow, so they are kept
 * short. After them the workflow gets the failure, shows it in `waitToRetry`, and calls again for as long as it takes.
 * `waitToRetry` gives up by throwing.
 */
export async function retryUntilDone<T>(
  call: (lastFailure?: Cause) => Promise<T>,
  waitToRetry: (failure: Cause) => Promise<void> | void,
): Promise<T> {
  let lastFailure: Cause | undefined;
  for (;;) {
    try {
      return await call(lastFailure);
    } catch (error) {
      lastFailure = causeOf(error);
      await waitToRetry(lastFailure);
    }
  }
}
