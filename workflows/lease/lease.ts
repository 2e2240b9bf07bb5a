import { log, metricMeter, workflowInfo } from '@temporalio/workflow';
import { formatDuration } from '../../model/duration.js';
import { describeTerms, type LeaseTerms } from '../../model/lease.js';
import { describeCause, type Cause } from '../../model/reasons.js';
import { parseMemberName, poolRef } from '../../model/ref.js';
import type { LeaseEnd, LeaseStatus, StoryEntry } from '../../model/status.js';
import type { LeaseStart } from '../../protocol/lease-start.js';
import {
  leaseStatusOf,
  leaseUidOf,
  type Grant,
  type LeaseNotice,
  type LeaseRecord,
  type ReleaseRequest,
  type RenewRequest,
} from '../../protocol/lease.js';
import { assign } from '../runtime/assign.js';
import { isoTime, toProblem } from '../runtime/failures.js';
import { openCarried } from '../runtime/history.js';
import { addToStory } from '../runtime/progress.js';

/** A lease's state, and what changes it. Nothing here waits: the workflow sends whatever has become `unsent`. */
export class Lease {
  readonly record: LeaseRecord & Required<Pick<LeaseRecord, 'uid' | 'ttlMs' | 'asked'>>;
  readonly story: StoryEntry[];
  /** The pools that are to be sent the lease's claim. */
  readonly unsent: Set<string>;
  /** The pool that answered last has no room in its queue, and will say no more. */
  isTurnedAway = false;
  /** Goes up with each change. */
  revision = 0;
  /** How often the audit has said that the holder's workflow has ended. */
  doubtsOfHolder = 0;
  /** By pool: why it cannot serve the lease for now, and why it never can. */
  readonly #stalls = new Map<string, Cause | undefined>();
  readonly #refusals = new Map<string, string>();

  constructor(terms: LeaseTerms, { record, carried }: LeaseStart) {
    const { firstExecutionRunId, startTime } = workflowInfo();
    const fresh = { uid: leaseUidOf(firstExecutionRunId), askedAtMs: startTime.getTime(), ttlMs: terms.ttlMs };
    this.record = { ...fresh, asked: [], ...record, terms };
    this.story = carried ? openCarried(carried).story : [];
    // An earlier run may have ended before it told a pool, or before it read the pool's answer.
    this.unsent = new Set(this.record.asked);
    if (carried) return;
    if (record?.uid) this.#note('Started again, as its workflow was lost.');
    else this.#note(`Asked for ${describeTerms(terms)}.`);
    // A user's workflow cannot start its lease again, so its renewals may have been lost meanwhile.
    if (this.record.expiresAtMs === undefined || this.record.holder !== undefined) this.#runFrom(Date.now());
  }

  get status(): LeaseStatus {
    return leaseStatusOf(this.record);
  }

  get isWaiting(): boolean {
    return !this.record.grant && !this.record.ended;
  }

  // What the holder asks

  /** A renewal that comes too late changes nothing, and the status says so. */
  renew({ uid = this.record.uid, ttlMs, sentAtMs = Date.now() }: RenewRequest = {}): LeaseStatus {
    if (uid !== this.record.uid) return this.status;
    const atMs = this.#isOverdueAt(Date.now()) ? Math.min(sentAtMs, Date.now()) : Date.now();
    if (this.#isOverdueAt(atMs)) this.expireIfOverdue();
    if (this.record.ended) return this.status;
    if (ttlMs !== undefined && ttlMs !== this.record.ttlMs) {
      this.record.ttlMs = ttlMs;
      this.#note(ttlMs === 0 ? 'Renewed, never to expire.' : `Renewed with a ttl of ${formatDuration(ttlMs)}.`);
    }
    this.#runFrom(atMs);
    return this.status;
  }

  release({ uid = this.record.uid, discard }: ReleaseRequest = {}): void {
    if (uid !== this.record.uid || this.record.ended) return;
    this.record.discard = discard === true || undefined;
    this.#end('released', discard ? 'Released, with its machines to be deleted.' : 'Released.');
  }

  expireIfOverdue(): void {
    if (this.record.ended || !this.#isOverdueAt(Date.now())) return;
    log.warn('The lease expired.', { ref: this.status.ref });
    // A holder that has died may have left its work running, so its machines are never reused.
    this.record.discard = true;
    this.#end('expired', `Expired, as it was not renewed within ${formatDuration(this.record.ttlMs)}.`);
  }

  doubtHolder(): void {
    this.doubtsOfHolder++;
    this.revision++;
  }

  // What the pools answer

  /** The lease keeps its place with each pool that it has asked, and takes the first grant. */
  askNextPoolIfStalled(): void {
    const { terms, asked } = this.record;
    if (!this.isWaiting || asked.some((pool) => !this.#stalls.get(pool))) return;
    const next = terms.pools.find((pool) => !asked.includes(pool) && !this.#refusals.has(pool));
    if (next === undefined)
      return asked.length > 0 ? undefined : this.endAsRefused([...this.#refusals.values()].join(' '));
    if (next !== terms.pools[0]) this.#note(`Asked ${poolRef(next)}.`);
    asked.push(next);
    this.unsent.add(next);
    this.#showStall();
  }

  hear(notice: LeaseNotice): void {
    const { pool, uid } = notice;
    const { grant, ended, asked } = this.record;
    if (uid !== this.record.uid || ended) return;
    this.revision++;
    if (notice.is === 'revoked' && grant?.pool === pool) return this.#end('revoked', notice.why);
    if (notice.is === 'holding' && grant?.pool === pool) {
      for (const machine of grant.machines)
        machine.addresses = notice.addresses?.[parseMemberName(machine.name)?.slot ?? -1] ?? machine.addresses;
      return this.#setProblem(notice.cause);
    }
    // The pool is behind the times.
    if (grant || notice.is === 'holding' || !asked.includes(pool)) return void this.unsent.add(pool);

    if (notice.is === 'granted') return this.#accept(notice.grant);
    if (notice.is === 'waiting') {
      this.#stalls.set(pool, notice.cause);
      this.record.queued = true;
      this.isTurnedAway = notice.turnedAway === true;
    } else {
      this.#refusals.set(pool, notice.why);
      this.record.asked = asked.filter((other) => other !== pool);
      this.unsent.add(pool);
    }
    this.#showStall();
  }

  endAsRefused(why: string): void {
    if (this.isWaiting) this.#end('refused', why);
  }

  #accept(grant: Grant): void {
    const { record } = this;
    assign(record, { grant, problem: undefined });
    for (const pool of record.asked) if (pool !== grant.pool) this.unsent.add(pool);
    record.asked = [grant.pool];
    this.#runFrom(grant.atMs);
    const tookMs = Math.max(0, Date.now() - (record.askedAtMs ?? 0));
    const [first, ...others] = grant.machines.map(({ name }) => name);
    const machines = others.length > 0 ? `${first} and ${others.length} more` : first;
    this.#note(`Given ${machines} by ${poolRef(grant.pool)} after ${formatDuration(tookMs)}.`);
    metricMeter
      .createHistogram('muster_time_to_lease', 'float', 's', 'Seconds from asking for a lease to its machines')
      .record(tookMs / 1000, { pool: grant.pool, cloud: grant.cloud });
  }

  /** There is a problem only if no pool is getting on. A fault says more than a pool that is merely full. */
  #showStall(): void {
    const causes = this.record.asked.map((pool) => this.#stalls.get(pool));
    const worst = causes.find((cause) => cause?.reason !== 'PoolFull') ?? causes[0];
    for (const cause of causes) this.#noteProblem(cause);
    this.#setProblem(causes.includes(undefined) ? undefined : worst);
  }

  #setProblem(cause: Cause | undefined): void {
    this.#noteProblem(cause);
    this.record.problem = cause && toProblem(cause, this.record.problem);
  }

  #noteProblem(cause: Cause | undefined): void {
    const text = cause && describeCause(cause);
    if (text && !this.story.some((entry) => entry.text === text)) this.#note(text, cause.reason);
  }

  #end(ended: LeaseEnd, message: string): void {
    const isProblem = ended === 'refused' || ended === 'revoked';
    const remedy =
      ended === 'refused' ? 'Ask for what the pool can give, or change the pool.' : 'Lease from another pool.';
    const problem = isProblem ? toProblem({ reason: 'PoolUnavailable', message, remedy }) : undefined;
    assign(this.record, { ended, problem, expiresAtMs: ended === 'expired' ? this.record.expiresAtMs : undefined });
    for (const pool of this.record.asked) this.unsent.add(pool);
    this.#note(message);
  }

  #runFrom(startMs: number): void {
    this.record.expiresAtMs = this.record.ttlMs === 0 ? undefined : startMs + this.record.ttlMs;
    this.revision++;
  }

  #isOverdueAt(ms: number): boolean {
    return ms >= (this.record.expiresAtMs ?? Infinity);
  }

  #note(text: string, reason?: Cause['reason']): void {
    addToStory(this.story, { at: isoTime(Date.now()), text, reason });
    this.revision++;
  }
}
