import type { Consent } from '../../model/consent.js';
import { resolvePolicy, type Policy } from '../../model/policy.js';
import { refOf } from '../../model/ref.js';
import type { Spec } from '../../model/spec.js';
import type { Ending } from '../../protocol/messages.js';
import { assign } from './assign.js';
import type { IntentState } from './state.js';

/** What is wanted of a resource: its spec, what it may destroy or adopt, and whether it is to pause or end. */
export class Intent<S extends Spec> {
  readonly #state: IntentState;
  #spec: S;
  #revision = 0;

  constructor(spec: S, state: IntentState) {
    this.#spec = spec;
    this.#state = state;
    if (this.isProtected) this.withdrawConsentToReplace();
  }

  get spec(): S {
    return this.#spec;
  }

  get ref(): string {
    return refOf(this.#spec);
  }

  get policy(): Policy {
    return resolvePolicy(this.#spec.policy);
  }

  get consent(): Readonly<Consent> {
    return this.#state.consent;
  }

  /** Not to be confused with an attempt's `protected`, which keeps a failure from rolling a server back. */
  get isProtected(): boolean {
    return this.#spec.protect === true;
  }

  get paused(): boolean {
    return this.#state.paused;
  }

  get ending(): Ending | undefined {
    return this.#state.ending;
  }

  get endingAskedAtMs(): number | undefined {
    return this.#state.endingAskedAtMs;
  }

  /** A pass is interrupted when this differs from what it was when the pass began. */
  get revision(): number {
    return this.#revision;
  }

  /** Interrupts the pass that is under way, so that the next pass decides afresh. */
  restartPass(): void {
    this.#revision++;
  }

  setSpec(spec: S): void {
    this.#spec = spec;
  }

  setConsent(consent: Consent): void {
    this.#state.consent = consent;
  }

  withdrawConsentToReplace(): void {
    this.setConsent({ ...this.consent, replace: undefined });
  }

  setPaused(paused: boolean): void {
    this.#state.paused = paused;
  }

  /** An ending that a person or a pool asks for also ends a pause and any consent. */
  askToEnd(ending: Ending, askedAtMs: number): void {
    assign(this.#state, { ending, endingAskedAtMs: askedAtMs, paused: false, consent: {} });
  }

  /** The resource's `remove` must notice, and stop before it has destroyed anything. */
  callOffEnding(): void {
    assign(this.#state, { ending: undefined, endingAskedAtMs: undefined });
  }

  /** Ends a workflow that has nothing left to do, although nobody asked for that. */
  retire(): void {
    this.#state.ending = 'delete';
  }
}
