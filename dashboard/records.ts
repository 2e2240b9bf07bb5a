import type { Listed } from '../client/index.js';
import { inOrder, listRecorded } from '../client/list.js';
import type { Temporal } from '../client/temporal.js';

/** Every resource and member, from memos alone. `muster.list` would wait 15 s for a worker that has just died. */
export async function readRecords(temporal: Temporal): Promise<Listed[]> {
  return inOrder((await listRecorded(temporal, { members: true })).map(({ listed }) => listed));
}
