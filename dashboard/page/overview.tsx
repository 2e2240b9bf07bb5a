import type { JSX } from 'preact';
import type { Resource, Snapshot } from '../snapshot.js';
import { arrange } from './fleet.js';
import { Pools } from './pools.js';
import type { ProblemGroup } from './problem-groups.js';
import { Problems } from './problems.js';
import { Quotas } from './quota.js';
import { Hosts, Leases, Servers } from './tables.js';

interface Props {
  snapshot: Snapshot;
  /** Those that the filter lets through. */
  resources: Resource[];
  problems: ProblemGroup[];
}

export function Overview({ snapshot, resources, problems }: Props): JSX.Element {
  const { pools, leases, servers, hosts } = arrange(resources);
  const quotas = snapshot.quotas.filter(({ cloud }) => resources.some((each) => each.cloud === cloud));
  return (
    <>
      {problems.length > 0 && <Problems groups={problems} />}
      {pools.length > 0 && <Pools pools={pools} />}
      {leases.length > 0 && <Leases leases={leases} />}
      {servers.length > 0 && <Servers servers={servers} />}
      {hosts.length > 0 && <Hosts hosts={hosts} />}
      {quotas.length > 0 && <Quotas quotas={quotas} hasWorker={snapshot.worker !== 'missing'} />}
    </>
  );
}
