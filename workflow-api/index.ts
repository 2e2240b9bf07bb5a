// `openstack-muster/workflow`: for a user's own Temporal workflows. It runs in their sandbox, so it does no I/O.
export type { LeaseRequest, Ttl } from '../model/lease.js';
export type { Address, LeasedMachine, LeaseEnd, LeaseStatus } from '../model/status.js';
export { withLease, type WithLeaseOptions } from './with-lease.js';
