import type { Listed } from '../client/index.js';
import { listResources } from '../client/list.js';
import { Temporal } from '../client/temporal.js';

/** Lists from Temporal's records alone. A list that asks a worker waits 15 s for one that has just died. */
export class Records extends Temporal {
  override hasWorker(): Promise<boolean> {
    return Promise.resolve(false);
  }

  list(): Promise<Listed[]> {
    return listResources(this, { members: true, queryMembers: false });
  }
}
