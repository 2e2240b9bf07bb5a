import type { Client } from '@temporalio/client';
import type { Consent } from '../model/consent.js';
import type { LeaseRef } from '../model/ref.js';
import type { Deletion, DoctorReport, ImportReport, OrphanReport, PlanReport, QuotaReport } from '../model/reports.js';
import type { Revision } from '../model/revision.js';
import type { FixedSpec, Spec } from '../model/spec.js';
import type { AnyStatus, ConsoleLog, Explanation, LeaseExplanation, LeaseStatus, Status } from '../model/status.js';
import { pauseSignal, refreshSignal, resumeSignal, retrySignal } from '../protocol/messages.js';
import { asker } from './asker.js';
import { applySpecs, refreshAll, scalePool, sendSignal } from './change.js';
import { createClient, type ConnectOptions } from './connect.js';
import { deleteResource } from './delete.js';
import { MusterError, type Applied } from './errors.js';
import { pollForChanges, type FollowOptions } from './follow.js';
import { readInventory, type InventoryEntry, type InventoryOptions } from './inventory.js';
import { acquireLease, withLease, type LeaseBody, type LeaseOptions, type WithLeaseOptions } from './leases/holder.js';
import { listLeases, releaseLease, renewLease, type ReleaseOptions, type RenewOptions } from './leases/requests.js';
import { listResources, type Listed, type ListOptions } from './list.js';
import { planDeletes, type DeleteOptions } from './plan-delete.js';
import { findSelected, planPrune, prune, requirePrunable, withPrune, type Pruned, type PruneOptions } from './prune.js';
import { leaseTargetOf, resourceTargetOf, targetOf } from './refs.js';
import { describeImports, planSpecs, runReport } from './reports.js';
import { readHistory, readSpec, rollBack, type RollbackOptions } from './revisions.js';
import { readLogs, rebootServer, replaceServer, type LogsOptions, type ServerRequested } from './server-actions.js';
import { slurmConfig, type SlurmConfig, type SlurmConfigOptions } from './slurm/config.js';
import { slurmSync, type SlurmPass, type SlurmSyncOptions } from './slurm/sync.js';
import { validateObjects } from './specs/validate.js';
import { readExplanation, readStatus } from './status.js';
import { Temporal } from './temporal.js';
import { waitFor, watchStatus, type LeaseWaitOptions, type WaitOptions } from './wait.js';

const LIST_INTERVAL_MS = 2000;

/** Muster's client. It talks to Temporal alone, and needs no cloud credentials. A `ref` is such as `pool/ci`. */
export class Muster {
  readonly #temporal: Temporal;
  #ownsConnection = false;

  /** Works through your own Temporal client, whose connection stays yours to close. */
  constructor(client: Client) {
    this.#temporal = new Temporal(client);
  }

  /** Finds Temporal as its own CLI does: by TEMPORAL_ADDRESS and the like, or its configuration file. */
  static async connect(options: ConnectOptions = {}): Promise<Muster> {
    const muster = new Muster(createClient(options));
    muster.#ownsConnection = true;
    try {
      await muster.#temporal.call((client) => client.workflowService.getSystemInfo({}));
      return muster;
    } catch (error) {
      await muster.close();
      throw error;
    }
  }

  /** Checks all specs, then creates or updates each resource. Returns once accepted; `wait` follows the work. */
  apply(specs: Spec | readonly Spec[], input?: Consent): Promise<Applied[]>;
  /** The same, for code that takes the type of its specs from this method. */
  apply(specs: FixedSpec | readonly FixedSpec[], input?: Consent): Promise<Applied[]>;
  async apply(specs: Spec | readonly Spec[], { replace, adopt }: Consent = {}): Promise<Applied[]> {
    return applySpecs(this.#temporal, await validateObjects(specs), { replace, adopt });
  }

  /** What `apply` would change, and whether it fits. Changes nothing. */
  plan(specs: Spec | readonly Spec[], input?: Consent): Promise<PlanReport>;
  /** The same, for code that takes the type of its specs from this method. */
  plan(specs: FixedSpec | readonly FixedSpec[], input?: Consent): Promise<PlanReport>;
  /** With `prune`, a selector, also what `prune` would delete after the apply. */
  plan(specs: Spec | readonly Spec[], input?: Consent & { prune?: string }): Promise<PlanReport>;
  async plan(
    specs: Spec | readonly Spec[],
    { replace, adopt, prune: selector }: Consent & { prune?: string } = {},
  ): Promise<PlanReport> {
    const valid = await validateObjects(specs);
    if (selector !== undefined) requirePrunable(valid, selector);
    const plan = await planSpecs(this.#temporal, valid, { replace, adopt });
    return selector === undefined ? plan : withPrune(this.#temporal, plan, valid, selector);
  }

  /** Asks for the delete of what the selector chooses and the specs lack. It applies nothing: call `apply` first. */
  async prune(specs: Spec | readonly Spec[], options: PruneOptions): Promise<Pruned[]> {
    return prune(this.#temporal, await validateObjects(specs), { ...options });
  }

  /** What `prune` would destroy. Changes nothing, and tells less without a worker. */
  async planPrune(specs: Spec | readonly Spec[], { selector }: Pick<PruneOptions, 'selector'>): Promise<Deletion[]> {
    return planPrune(this.#temporal, await validateObjects(specs), selector);
  }

  /** What `delete` would destroy of each reference, or of all that a selector chooses. Changes nothing. */
  async planDelete(
    what: string | readonly string[] | { selector: string },
    options: DeleteOptions = {},
  ): Promise<Deletion[]> {
    const refs =
      typeof what === 'object' && 'selector' in what
        ? (await findSelected(this.#temporal, what.selector)).map(({ ref }) => ref)
        : [...new Set([what].flat())];
    return planDeletes(this.#temporal, refs.map(options.keep ? resourceTargetOf : targetOf), options);
  }

  /** A lease can be read without a worker. */
  get(ref: LeaseRef): Promise<LeaseStatus>;
  get(ref: string): Promise<Status>;
  async get(ref: string): Promise<AnyStatus> {
    return readStatus(this.#temporal, targetOf(ref));
  }

  /** The servers, pools and hosts. Works without a worker, but then tells less. */
  async list(options: ListOptions = {}): Promise<Listed[]> {
    return listResources(this.#temporal, options);
  }

  /** Yields a lease's status now and after each change, until the lease has ended or the signal aborts. */
  watch(ref: LeaseRef, options?: FollowOptions): AsyncGenerator<LeaseStatus, void>;
  /** Yields the status now and after each change, until the resource is deleted or the signal aborts. */
  watch(ref: string, options?: FollowOptions): AsyncGenerator<Status, void>;
  /** Yields the list now and after each change, until the signal aborts. */
  watch(list: ListOptions, options?: FollowOptions): AsyncGenerator<Listed[], void>;
  async *watch(what: string | ListOptions, options: FollowOptions = {}): AsyncGenerator<AnyStatus | Listed[], void> {
    if (typeof what === 'string') yield* watchStatus(this.#temporal, targetOf(what), options);
    else yield* pollForChanges(this.#temporal, () => this.list(what), options, LIST_INTERVAL_MS);
  }

  /** A lease's status, with its story. */
  explain(ref: LeaseRef): Promise<LeaseExplanation>;
  /** The status, with the story of its attempts, causes and undos. */
  explain(ref: string): Promise<Explanation>;
  async explain(ref: string): Promise<Explanation | LeaseExplanation> {
    return readExplanation(this.#temporal, targetOf(ref));
  }

  /** Waits for a lease, and does not renew it. */
  wait(ref: LeaseRef, options?: LeaseWaitOptions): Promise<LeaseStatus>;
  /** Keeps waiting through the phases Waiting and Backoff. Throws if the resource needs a person to get further. */
  wait(ref: string, options?: WaitOptions): Promise<Status>;
  async wait(ref: string, options: WaitOptions | LeaseWaitOptions = {}): Promise<AnyStatus> {
    return waitFor(this.#temporal, targetOf(ref), options);
  }

  /** Waits for machines, and renews the lease meanwhile. The same name and terms give the same lease. */
  async lease(name: string, options: LeaseOptions): Promise<LeaseStatus> {
    return acquireLease(this.#temporal, name, options);
  }

  /** Holds a lease for as long as `body` runs. It renews the lease, releases it at the end, and throws if it was lost. */
  async withLease<T>(options: WithLeaseOptions, body: LeaseBody<T>): Promise<T> {
    return withLease(this.#temporal, options, body);
  }

  /** Starts the lease's time to live again. Throws `Deleted` if the lease has ended. */
  async renew(ref: string, options: RenewOptions = {}): Promise<LeaseStatus> {
    return renewLease(this.#temporal, leaseTargetOf(ref), options);
  }

  /** Returns once the release is asked for. Safe to repeat. */
  async release(ref: string, options: ReleaseOptions = {}): Promise<void> {
    await releaseLease(this.#temporal, leaseTargetOf(ref), options);
  }

  /** The open leases, oldest first. Works without a worker. */
  async leases({ pool }: { pool?: string } = {}): Promise<LeaseStatus[]> {
    return listLeases(this.#temporal, pool);
  }

  /** The lines for slurm.conf that make the pool's members cloud nodes. */
  async slurmConfig(ref: string, options: SlurmConfigOptions = {}): Promise<SlurmConfig> {
    return slurmConfig(this.#temporal, targetOf(ref), options);
  }

  /** Holds a machine for each Slurm node that is up or coming up, until the signal aborts. Runs `scontrol`. */
  async slurmSync(ref: string, options: SlurmSyncOptions = {}): Promise<SlurmPass> {
    return slurmSync(this.#temporal, targetOf(ref), options);
  }

  /** `remove` gives the references of the members to take away first. */
  async scale(ref: string, replicas: number, { remove = [] }: { remove?: string[] } = {}): Promise<Applied> {
    return scalePool(this.#temporal, targetOf(ref), replicas, remove);
  }

  /** Lets the request in flight and any undo finish, then starts nothing. */
  async pause(ref: string): Promise<void> {
    await sendSignal(this.#temporal, resourceTargetOf(ref), pauseSignal, asker());
  }

  async resume(ref: string): Promise<void> {
    await sendSignal(this.#temporal, resourceTargetOf(ref), resumeSignal, asker());
  }

  /** Tries again now, instead of after the backoff. */
  async retry(ref: string): Promise<void> {
    await sendSignal(this.#temporal, resourceTargetOf(ref), retrySignal, asker());
  }

  /** Moves a resource, or all of them, to a new run with the same state. Gives the references that were signalled. */
  async refresh(ref?: string): Promise<string[]> {
    if (ref === undefined) return refreshAll(this.#temporal);
    await sendSignal(this.#temporal, targetOf(ref), refreshSignal, asker());
    return [ref];
  }

  /**
   * Returns once the delete is asked for. With `keep`, abandons the resource and deletes nothing.
   * A pool waits for its leases unless `force` ends them. Deleting a lease releases it.
   */
  async delete(ref: string, { keep = false, force = false }: { keep?: boolean; force?: boolean } = {}): Promise<void> {
    const target = keep ? resourceTargetOf(ref) : targetOf(ref);
    if (force && target.kind !== 'Pool') {
      throw new MusterError(
        'InvalidArgument',
        `${ref} is not a pool.`,
        "Leave out --force, which ends a pool's leases.",
      );
    }
    if (target.kind === 'Lease') return this.release(ref);
    await deleteResource(this.#temporal, target, { keep, force });
  }

  /** The spec that was last applied. */
  async spec(ref: string): Promise<Spec> {
    return readSpec(this.#temporal, resourceTargetOf(ref));
  }

  /** The last revisions of the spec, oldest first. */
  async history(ref: string): Promise<Revision[]> {
    return readHistory(this.#temporal, resourceTargetOf(ref));
  }

  /** Applies the spec of an earlier revision, as a new revision. It never lifts a protection. */
  async rollback(ref: string, options: RollbackOptions = {}): Promise<Applied> {
    return rollBack(this.#temporal, resourceTargetOf(ref), options);
  }

  /** The end of a server's console. For a pool, or where there is no server, that of the last server that failed. */
  async logs(ref: string, options: LogsOptions = {}): Promise<ConsoleLog> {
    return readLogs(this.#temporal, resourceTargetOf(ref), options);
  }

  /** Returns once Nova or Ironic has accepted the reboot. */
  async reboot(ref: string, { hard = false }: { hard?: boolean } = {}): Promise<ServerRequested> {
    return rebootServer(this.#temporal, resourceTargetOf(ref), hard);
  }

  /** Has a server deleted and built again. With `serverId` it refuses any other server, and `ref` may be its pool. */
  async replace(ref: string, { serverId }: { serverId?: string } = {}): Promise<ServerRequested> {
    return replaceServer(this.#temporal, resourceTargetOf(ref), serverId);
  }

  /** Every server with its addresses, however many there are. */
  async inventory(options: InventoryOptions = {}): Promise<InventoryEntry[]> {
    return readInventory(this.#temporal, options);
  }

  /** The names of the clouds that a worker is configured for. */
  async clouds(): Promise<string[]> {
    return runReport(this.#temporal, 'reportClouds', {});
  }

  async quota(cloud: string): Promise<QuotaReport> {
    return runReport(this.#temporal, 'reportQuota', { cloud });
  }

  /** What bears this installation's stamp but has no open workflow. */
  async orphans(cloud: string, options: { delete?: boolean } = {}): Promise<OrphanReport> {
    return runReport(this.#temporal, 'reportOrphans', { cloud, delete: options.delete });
  }

  /** Checks a worker's configuration, login and services for the cloud. */
  async doctor(cloud: string): Promise<DoctorReport> {
    return runReport(this.#temporal, 'reportDoctor', { cloud });
  }

  /** A spec for each of these servers, by name or id, that `apply` with `adopt` takes over. Changes nothing. */
  async import(cloud: string, servers: string | readonly string[]): Promise<ImportReport> {
    return describeImports(this.#temporal, cloud, [servers].flat());
  }

  /** Ends every call and wait. The work itself goes on. */
  async close(): Promise<void> {
    this.#temporal.close();
    if (this.#ownsConnection) await this.#temporal.client.connection.close();
  }
}
