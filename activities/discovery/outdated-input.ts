import type { Client } from '@temporalio/client';
import { madeAfter, type StampedResource } from '../../protocol/stamp.js';
import { describeCaller } from '../temporal/runs.js';

/**
 * Whether the spec and the consent that the calling run started with may be older than the cloud. `unexplained` is what
 * no other run can have made since that start. If some of it is newer all the same, Temporal has been restored.
 */
export async function inputMayBeOutdated(client: Client, unexplained: StampedResource[]): Promise<true | undefined> {
  const run = await describeCaller(client);
  return run?.resetAtMs || madeAfter(unexplained, run?.startedAtMs).length > 0 ? true : undefined;
}
