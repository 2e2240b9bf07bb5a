import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from '../client/errors.js';
import type { LeaseStatus, Listed, Muster } from '../client/index.js';
import type { Temporal } from '../client/temporal.js';
import { bodyOf, type Body } from './body.js';
import { LiveStatuses } from './live-statuses.js';
import { Quotas } from './quotas.js';
import { readRecords } from './records.js';
import { showFailure, showResource, toJson } from './shown.js';
import type { Snapshot } from './snapshot.js';

/** A large fleet, or a slow Temporal, is read less often: the pause is a multiple of the time that the read took. */
const PAUSE = { leastMs: 2000, mostMs: 10_000, factor: 4 };
const IDLE_AFTER_MS = 6000;
/** How long the records wait for the workers' answers. Later answers show in the next round. */
const WORKER_GRACE_MS = 400;
/** How long a tab that wakes the poller waits for its first round. */
const FIRST_ROUND_MS = 4000;

type Settings = Pick<Snapshot, 'namespace' | 'workflowsUrl'>;

/** Reads the fleet for all tabs, at a pace of its own, and only while some tab asks. */
export class Poller {
  readonly #live: LiveStatuses;
  readonly #quotas: Quotas;
  #snapshot: Snapshot;
  #body: Body;
  #readAtMs?: number;
  #askedAtMs = 0;
  /** Set while the poller runs. */
  #firstRound?: Promise<unknown>;

  constructor(
    private readonly muster: Muster,
    private readonly temporal: Temporal,
    private readonly settings: Settings,
  ) {
    this.#live = new LiveStatuses(muster);
    this.#quotas = new Quotas(muster);
    this.#snapshot = { ...settings, worker: 'unknown', quotas: [] };
    this.#body = bodyOf('application/json', toJson(this.#snapshot));
  }

  wake(): void {
    this.#askedAtMs = Date.now();
    if (this.#firstRound) return;
    const round = this.#round();
    this.#firstRound = Promise.race([round, sleep(FIRST_ROUND_MS, undefined, { ref: false })]);
    void this.#keepPolling(round);
  }

  async latest(): Promise<{ body: Body; ageMs?: number }> {
    this.wake();
    await this.#firstRound;
    return { body: this.#body, ageMs: this.#readAtMs && Date.now() - this.#readAtMs };
  }

  async #keepPolling(first: Promise<number>): Promise<void> {
    for (let round = first; ; round = this.#round()) {
      await sleep(await round, undefined, { ref: false });
      if (this.temporal.closed || Date.now() - this.#askedAtMs > IDLE_AFTER_MS) break;
    }
    this.#firstRound = undefined;
  }

  /** Gives the pause before the next round. */
  async #round(): Promise<number> {
    const beganAtMs = Date.now();
    const answers = this.#live.refresh();
    try {
      const [listed, leases] = await Promise.all([readRecords(this.temporal), this.muster.leases()]);
      const tookMs = Date.now() - beganAtMs;
      await Promise.race([answers, sleep(WORKER_GRACE_MS)]);
      this.#show(listed, leases);
      return Math.min(Math.max(tookMs * PAUSE.factor, PAUSE.leastMs), PAUSE.mostMs);
    } catch (error) {
      // Temporal cannot list by Muster's search attributes until the first worker has made them.
      if (hasCode(error, 'NoWorker')) this.#show([], [], 'missing');
      else this.#publish({ ...this.#snapshot, failure: showFailure(error) });
      return PAUSE.leastMs;
    }
  }

  #show(listed: Listed[], leases: LeaseStatus[], worker = this.#live.worker): void {
    const resources = [...listed.map((each) => this.#live.addTo(each)), ...leases].map(showResource);
    if (worker === 'answers') this.#quotas.refresh(resources);
    this.#readAtMs = Date.now();
    this.#publish({ ...this.settings, resources, worker, quotas: this.#quotas.of(resources) });
  }

  #publish(snapshot: Snapshot): void {
    const body = bodyOf('application/json', toJson(snapshot));
    this.#snapshot = snapshot;
    if (body.etag !== this.#body.etag) this.#body = body;
  }
}
