import { hostname } from 'node:os';
import type { Asker } from '../protocol/messages.js';

/** Who this client says it is, for `history` and `explain`. */
export function asker(): Asker {
  const { MUSTER_ACTOR, USER, USERNAME } = process.env;
  return { by: MUSTER_ACTOR || `${USER || USERNAME || 'someone'}@${hostname()}` };
}
