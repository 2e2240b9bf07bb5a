import type { Cause } from '../../model/reasons.js';
import type { StampedResource } from '../../protocol/stamp.js';

/** Names the first of the cloud resources that stand in the way, and who stamped it. */
export function foreignOwnerCause(foreign: readonly StampedResource[]): Cause {
  const [named] = foreign.map(({ kind, id, stamp }) => {
    const owner = stamp.pool ? `pool/${stamp.pool}` : `server/${stamp.server}`;
    return `The ${kind} ${id} (${stamp.server}) belongs to ${owner} of installation ${stamp.installation}`;
  });
  return { reason: 'ForeignOwner', message: `${named}${foreign.length > 1 ? ', as do others' : ''}.` };
}
