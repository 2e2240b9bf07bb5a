import type { Owned } from '../model/ownership.js';
import type { Cause } from '../model/reasons.js';

/** Names the first of the resources that stand in the way, and who stamped it. */
export function foreignOwner(foreign: readonly Owned[]): Cause {
  const [named] = foreign.map(({ kind, id, stamp }) => {
    const owner = stamp.pool ? `pool/${stamp.pool}` : `server/${stamp.server}`;
    return `The ${kind} ${id} (${stamp.server}) belongs to ${owner} of installation ${stamp.installation}`;
  });
  return { reason: 'ForeignOwner', message: `${named}${foreign.length > 1 ? ', as do others' : ''}.` };
}
