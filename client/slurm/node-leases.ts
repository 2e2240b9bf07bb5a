// The lease that sync holds for a node, and how it tells its own leases from all others.
import { termsOf, type LeaseTerms } from '../../model/lease.js';
import { leaseRef, NAME_PATTERN, parseMemberName } from '../../model/ref.js';
import { canonicalJson, fingerprint } from '../../protocol/fingerprint.js';
import type { LeaseRecord } from '../../protocol/lease.js';

export interface NodeLeases {
  /** By node. */
  own: Map<string, LeaseRecord>;
  /** By node: the reference of another holder's lease that has the node's member, or the name of the node's lease. */
  foreign: Map<string, string>;
}

/** The lease never expires, as a job must outlive any outage of sync. */
export function termsFor(cluster: string, node: string): LeaseTerms {
  const { pool = '', slot } = parseMemberName(node) ?? {};
  const readable = `slurm-${cluster}-${node}`;
  const name = NAME_PATTERN.test(readable) ? readable : `slurm-${fingerprint([cluster, pool])}-${slot}`;
  return termsOf(name, { pool, member: node, ttl: 0 });
}

/** A lease is sync's own only if it has the very name and terms that sync would ask for. */
export function sortLeases(records: Iterable<LeaseRecord>, cluster: string, nodes: { name: string }[]): NodeLeases {
  const leases: NodeLeases = { own: new Map(), foreign: new Map() };
  const nodeByLeaseName = new Map(nodes.map(({ name }) => [termsFor(cluster, name).name, name]));
  for (const record of records) {
    const { terms, holder, grant, ended } = record;
    const [member = ''] = terms.members ?? [];
    if (!holder && canonicalJson(terms) === canonicalJson(termsFor(cluster, member))) leases.own.set(member, record);
    else if (!ended) {
      const taken = [nodeByLeaseName.get(terms.name) ?? [], grant?.machines.map(({ name }) => name) ?? []].flat();
      for (const node of taken) leases.foreign.set(node, leaseRef(terms.name));
    }
  }
  return leases;
}
