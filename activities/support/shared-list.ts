import type { Cloud } from '../../openstack/index.js';
import { Batcher, type LastBatch } from './batcher.js';
import { memoize } from './memoize.js';

/** Keeps a stream of callers, such as many lost creates, from listing without a break. */
const afterBreak = (_callers: unknown, last: LastBatch): number => last.endedAtMs + Math.min(2000, 3 * last.tookMs);

/** Lets all who call `list` on a cloud at the same time share one request, which begins after they called. */
export function sharedList<List>(list: (cloud: Cloud) => Promise<List>): (cloud: Cloud) => Promise<List> {
  const batcherOf = memoize((cloud: Cloud) => new Batcher<void, List>(() => list(cloud), afterBreak));
  return (cloud) => batcherOf(cloud).add();
}
