import type { Pin } from '../../protocol/pin.js';
import type { ActivityContext } from '../context.js';
import { listAllServers } from '../nova/list.js';

/** Fails unless Nova can give a complete list of the project's servers. */
export async function probeCloud(context: ActivityContext, pin: Pin): Promise<void> {
  await listAllServers(await context.open(pin));
}
