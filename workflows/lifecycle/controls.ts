import { ApplicationFailure, setHandler } from '@temporalio/workflow';
import type { Consent } from '../../model/consent.js';
import type { Spec } from '../../model/spec.js';
import { canonicalJson } from '../../protocol/fingerprint.js';
import {
  previewQuery,
  REFUSED,
  type ApplyOutcome,
  type ApplyRequest,
  type CurrentPlacement,
  type Ending,
  type Preview,
} from '../../protocol/messages.js';
import { patchedInFormat2 } from '../patches.js';
import { quickly } from '../steps.js';
import type { Lifecycle } from './lifecycle.js';
import * as messages from '../../protocol/messages.js';

/** Where a kind has a say in what people ask of it. None of these may wait. */
export interface Rules<S extends Spec> {
  /** Why this change is not allowed, if it is not. Asked only when the spec differs. */
  refuse?(spec: S, consent: Consent): string | undefined;
  /** For `muster plan`. Absent until the resource has looked at what is already there. */
  standing?(spec: S, consent: Consent): CurrentPlacement | undefined;
  /** Called after a new spec, or a new consent, has been taken. */
  onApplied?(previous: S, consent: Consent): void;
  /** Called for every apply that is accepted, also one that changes nothing. */
  onConfirmed?(consent: Consent): void;
  onRetry?(): void;
}

export function refusal(message: string): ApplicationFailure {
  return ApplicationFailure.nonRetryable(message, REFUSED);
}

/** Workflows carry no zod, so an activity checks what may have been typed into the Temporal UI. */
export async function checkSpec(spec: unknown, kind: Spec['kind']): Promise<void> {
  const issues = await quickly('Check the spec', (steps) => steps.checkSpec(spec, kind));
  if (issues.length > 0) throw refusal(`The spec is not valid. ${issues.join('; ')}`);
}

/** What people can ask of a resource. Each only changes state; the workflow's own loop acts on it. */
export class Controls<S extends Spec, Data> {
  /** Counts what was applied, so that the loop can tell when to start again. */
  revision = 0;

  constructor(
    private readonly run: Lifecycle<S, Data>,
    private readonly rules: Rules<S>,
  ) {}

  listen(): void {
    const { run } = this;
    const signals = [
      [
        messages.pauseSignal,
        () => this.setPaused(true),
        'Finish the request in flight and any undo, then start nothing',
      ],
      [messages.resumeSignal, () => this.setPaused(false), 'Go on after a pause'],
      [messages.retrySignal, () => this.retry(), 'Try again now, instead of waiting'],
      [messages.deleteSignal, () => this.end('delete'), 'Remove all that it owns from the cloud, then end'],
      [messages.abandonSignal, () => this.end('keep'), 'Give up ownership and end, deleting nothing'],
      [messages.refreshSignal, () => this.refresh(), 'Go on in a new run, with the same state'],
    ] as const;
    for (const [signal, handler, description] of signals) setHandler(signal, handler, { description });

    setHandler(messages.statusQuery, () => run.status, { description: 'Its phase and problem' });
    setHandler(messages.specQuery, () => run.spec, { description: 'The spec that was last applied' });
    setHandler(previewQuery, (request) => this.preview(request), { description: 'What an apply would meet' });
    setHandler(messages.explainQuery, () => ({ status: run.status, story: run.state.story }), {
      description: 'Its status, with the story of its attempts',
    });
    setHandler(
      messages.applyUpdate,
      async (request) => {
        await checkSpec(request.spec, run.spec.kind);
        return this.apply(request);
      },
      {
        description: 'Take a new spec: {spec, replace?, adopt?}',
        validator: (request: ApplyRequest) => this.checkTarget(request),
      },
    );
  }

  setPaused(paused: boolean): void {
    const { run } = this;
    if (run.state.paused === paused || run.state.ending) return;
    run.state.paused = paused;
    run.note(paused ? 'Paused.' : 'Resumed.');
    if (!paused && !run.outOfAttempts) run.lookAgain();
    run.publish();
  }

  retry(): void {
    const { run } = this;
    if (run.outOfAttempts) run.state.attempts = 0;
    run.note('Asked to retry.');
    run.lookAgain();
    this.rules.onRetry?.();
    run.publish();
  }

  refresh(): void {
    // A worker of the first release ignores this signal, and a replay of its work must too.
    if (patchedInFormat2('refresh')) this.run.wantsNewRun = true;
  }

  end(ending: Ending, askedAtMs = Date.now()): void {
    const { run } = this;
    // Keeping can overtake a delete, as the way out of one that is stuck. The other way round would destroy.
    if (run.state.ending === ending || run.state.ending === 'keep') return run.lookAgain();
    Object.assign(run.state, { ending, paused: false, consent: {}, problem: undefined, backoff: undefined });
    run.state.endingAskedAtMs = askedAtMs;
    run.obstacle = undefined;
    run.note(ending === 'keep' ? 'Asked to give up ownership.' : 'Asked to delete.');
    run.show('Deleting');
    run.publish();
  }

  /** Takes a spec that is known to be valid. */
  apply(request: ApplyRequest): ApplyOutcome {
    const { run } = this;
    const { state, spec: previous } = run;
    const { refusal: objection, changed } = this.judge(request);
    if (objection) throw refusal(objection);
    const spec = request.spec as S;
    const consent = { adopt: request.adopt || undefined, replace: request.replace || undefined };
    this.rules.onConfirmed?.(consent);

    const newConsent = (consent.adopt && !state.consent.adopt) || (consent.replace && !state.consent.replace);
    const outdated = Boolean(run.status.replicas?.outdated);
    if (!changed && !(newConsent && (run.phase !== 'Ready' || outdated))) {
      // Whoever applies again has probably mended what blocked it, and should not be shown the old verdict.
      if (run.phase === 'Blocked') this.retry();
      return 'unchanged';
    }

    run.spec = spec;
    state.consent = changed
      ? consent
      : { adopt: consent.adopt ?? state.consent.adopt, replace: consent.replace ?? state.consent.replace };
    state.startedAtMs ??= Date.now();
    if (changed) run.resetCounts();
    run.note(changed ? 'Took a new spec.' : `Applied again with --${consent.adopt ? 'adopt' : 'replace'}.`);
    run.lookAgain();
    run.show('Provisioning');
    this.revision++;
    this.rules.onApplied?.(previous, consent);
    run.publish();
    return 'updated';
  }

  /** Decides for an apply and for a plan alike, so that the two cannot disagree. */
  private judge(request: ApplyRequest): Preview {
    const { spec, ...consent } = request;
    const changed = canonicalJson(spec) !== canonicalJson(this.run.spec);
    const objection = this.wrongTarget(request) ?? (changed ? this.rules.refuse?.(spec as S, consent) : undefined);
    return { changed, refusal: objection };
  }

  private preview(request: ApplyRequest): Preview {
    const verdict = this.judge(request);
    if (verdict.refusal) return verdict;
    return { ...verdict, paused: this.run.state.paused, standing: this.rules.standing?.(request.spec as S, request) };
  }

  private checkTarget(request: Partial<ApplyRequest> | undefined): void {
    const objection = this.wrongTarget(request);
    if (objection) throw refusal(objection);
  }

  private wrongTarget(request: Partial<ApplyRequest> | undefined): string | undefined {
    const { ref, spec, state } = this.run;
    if (state.ending) return `${ref} is being deleted. Wait for that to end, then apply again.`;
    if (request?.spec?.kind !== spec.kind || request.spec.name !== spec.name) {
      return `${ref} takes {spec: ...} with kind ${spec.kind} and name ${spec.name}.`;
    }
    if (request.spec.cloud !== spec.cloud) {
      return `${ref} is on cloud ${spec.cloud}, and that never changes. Delete it first, or use another name.`;
    }
    return undefined;
  }
}
