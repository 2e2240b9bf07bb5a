import { parseMemberName } from '../../model/ref.js';
import type { Pin } from '../../protocol/pin.js';
import { isSameOwner } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { listStamped } from '../server/kinds.js';

/** The pool's slots in which Nova lists a server with the pool's stamp. */
export async function findSlotsWithServer(context: ActivityContext, pin: Pin, pool: string): Promise<number[]> {
  const servers = await listStamped(await context.open(pin), ['server']);
  return servers
    .filter(({ stamp }) => isSameOwner(stamp, { installation: pin.installation, pool, server: stamp.server }))
    .flatMap(({ stamp }) => parseMemberName(stamp.server)?.slot ?? []);
}
