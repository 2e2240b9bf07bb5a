// Sorts a snapshot's resources into the page's sections.
import { isSelected, type Selector } from '../../model/labels.js';
import { poolRef } from '../../model/ref.js';
import type { Resource } from '../snapshot.js';

export interface PoolView {
  name: string;
  /** Absent if its members have outlived the pool's workflow. */
  pool?: Resource;
  members: Resource[];
  waitingLeases: number;
}

export interface Fleet {
  pools: PoolView[];
  leases: Resource[];
  servers: Resource[];
  hosts: Resource[];
}

/** A lease has no labels, so it goes with its pools. */
export function select(resources: Resource[], selector: Selector): Resource[] {
  if (selector.length === 0) return resources;
  const chosen = new Set(resources.filter(({ labels }) => isSelected(selector, labels)).map(({ ref }) => ref));
  return resources.filter(({ ref, pool, terms }) =>
    terms ? (pool ? [pool] : terms.pools).some((name) => chosen.has(poolRef(name))) : chosen.has(ref),
  );
}

export function arrange(resources: Resource[]): Fleet {
  const ofKind = (kind: Resource['kind']): Resource[] => resources.filter((each) => each.kind === kind);
  const leases = ofKind('Lease');
  const waiting = leases.filter(({ phase }) => phase === 'Waiting');
  const pools = new Map<string, PoolView>();
  const viewOf = (name: string): PoolView => {
    const view = pools.get(name) ?? {
      name,
      members: [],
      waitingLeases: waiting.filter(({ terms }) => terms?.pools.includes(name)).length,
    };
    pools.set(name, view);
    return view;
  };
  for (const pool of ofKind('Pool')) viewOf(pool.name).pool = pool;
  for (const server of ofKind('Server')) if (server.pool) viewOf(server.pool).members.push(server);
  return {
    pools: [...pools.values()],
    leases: [...waiting, ...leases.filter(({ phase }) => phase !== 'Waiting')],
    servers: ofKind('Server').filter(({ pool }) => !pool),
    hosts: ofKind('Host'),
  };
}
