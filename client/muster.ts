import type { Client } from '@temporalio/client';
import type { Consent } from '../model/consent.js';
import type { DoctorReport, OrphanReport, PlanReport, QuotaReport } from '../model/reports.js';
import type { Spec } from '../model/spec.js';
import type { Explanation, Status } from '../model/status.js';
import {
  abandonSignal,
  deleteSignal,
  pauseSignal,
  refreshSignal,
  resumeSignal,
  retrySignal,
} from '../protocol/messages.js';
import { applySpecs, refreshAll, scalePool, sendSignal } from './change.js';
import { createClient, type ConnectOptions } from './connect.js';
import { hasCode, type Applied } from './errors.js';
import { pollForChanges, type FollowOptions } from './follow.js';
import { listResources, type Listed, type ListOptions } from './list.js';
import { targetOf } from './refs.js';
import { planSpecs, runReport } from './reports.js';
import { validateObjects } from './specs/validate.js';
import { readExplanation, readStatus } from './status.js';
import { Temporal } from './temporal.js';
import { waitFor, watchStatus, type WaitOptions } from './wait.js';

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
  async apply(specs: Spec | readonly Spec[], { replace, adopt }: Consent = {}): Promise<Applied[]> {
    return applySpecs(this.#temporal, await validateObjects(specs), { replace, adopt });
  }

  /** What `apply` would change, and whether it fits. Changes nothing. */
  async plan(specs: Spec | readonly Spec[], { replace, adopt }: Consent = {}): Promise<PlanReport> {
    return planSpecs(this.#temporal, await validateObjects(specs), { replace, adopt });
  }

  async get(ref: string): Promise<Status> {
    return readStatus(this.#temporal, targetOf(ref));
  }

  /** Works without a worker, but then tells less. */
  async list(options: ListOptions = {}): Promise<Listed[]> {
    return listResources(this.#temporal, options);
  }

  /** Yields the status now and after each change, until the resource is deleted or the signal aborts. */
  watch(ref: string, options?: FollowOptions): AsyncGenerator<Status, void>;
  /** Yields the list now and after each change, until the signal aborts. */
  watch(list: ListOptions, options?: FollowOptions): AsyncGenerator<Listed[], void>;
  async *watch(what: string | ListOptions, options: FollowOptions = {}): AsyncGenerator<Status | Listed[], void> {
    if (typeof what === 'string') yield* watchStatus(this.#temporal, targetOf(what), options);
    else yield* pollForChanges(this.#temporal, () => this.list(what), options, LIST_INTERVAL_MS);
  }

  /** The status, with the story of its attempts, causes and undos. */
  async explain(ref: string): Promise<Explanation> {
    return readExplanation(this.#temporal, targetOf(ref));
  }

  /** Keeps waiting through the phases Waiting and Backoff. Throws if the resource needs a person to get further. */
  async wait(ref: string, options: WaitOptions = {}): Promise<Status> {
    return waitFor(this.#temporal, targetOf(ref), options);
  }

  /** `remove` gives the references of the members to take away first. */
  async scale(ref: string, replicas: number, { remove = [] }: { remove?: string[] } = {}): Promise<Applied> {
    return scalePool(this.#temporal, targetOf(ref), replicas, remove);
  }

  /** Lets the request in flight and any undo finish, then starts nothing. */
  async pause(ref: string): Promise<void> {
    await sendSignal(this.#temporal, targetOf(ref), pauseSignal);
  }

  async resume(ref: string): Promise<void> {
    await sendSignal(this.#temporal, targetOf(ref), resumeSignal);
  }

  /** Tries again now, instead of after the backoff. */
  async retry(ref: string): Promise<void> {
    await sendSignal(this.#temporal, targetOf(ref), retrySignal);
  }

  /** Moves a resource, or all of them, to a new run with the same state. Gives the references that were signalled. */
  async refresh(ref?: string): Promise<string[]> {
    if (ref === undefined) return refreshAll(this.#temporal);
    await sendSignal(this.#temporal, targetOf(ref), refreshSignal);
    return [ref];
  }

  /** Returns once the delete is asked for. With `keep`, abandons the resource and deletes nothing. */
  async delete(ref: string, { keep = false }: { keep?: boolean } = {}): Promise<void> {
    try {
      await sendSignal(this.#temporal, targetOf(ref), keep ? abandonSignal : deleteSignal);
    } catch (error) {
      if (!hasCode(error, 'Deleted')) throw error;
    }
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

  /** Ends every call and wait. The work itself goes on. */
  async close(): Promise<void> {
    this.#temporal.close();
    if (this.#ownsConnection) await this.#temporal.client.connection.close();
  }
}
