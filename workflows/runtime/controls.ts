import { setHandler } from '@temporalio/workflow';
import type { Consent } from '../../model/consent.js';
import type { Spec } from '../../model/spec.js';
import { canonicalJson } from '../../protocol/fingerprint.js';
import * as messages from '../../protocol/messages.js';
import type { ApplyOutcome, ApplyRequest, CurrentPlacement, Ending, Preview } from '../../protocol/messages.js';
import { checkSpec, refusal } from './check-spec.js';
import { patchedInFormat2 } from './patches.js';
import type { ResourceContext } from './resource.js';

/** Where a kind of resource has a say in what people ask of it. No hook but `checkImage` may wait. */
export interface ControlHooks<S extends Spec> {
  /** Why this change is not allowed, if it is not. Asked only when the spec differs. */
  refuse?(spec: S, consent: Consent, asker: 'apply' | 'query'): string | undefined;
  /** For `muster plan`. Gives undefined until the resource has discovered what is already there. */
  placement?(spec: S, consent: Consent): CurrentPlacement | undefined;
  /** Before an apply with `--replace`: starts to look up what the image's name stands for now, if that matters. False: that failed. */
  checkImage?(spec: S): Promise<boolean> | undefined;
  /** `--replace` has something to replace, although the spec is as it was. */
  hasOldImage?(): boolean;
  /** Called for every apply that is accepted, even if it changes nothing. */
  onAccepted?(consent: Consent): void;
  /** Called after a new spec, or a new consent, has been taken. */
  onChanged?(previous: S, consent: Consent): void;
  onRetry?(): void;
  /** Called whenever anyone asks for the end, even if it is under way. */
  onEnd?(): void;
}

/** What people can ask of a resource. A handler only changes state, and the workflow's next pass acts on that. */
export class Controls<S extends Spec, Data extends object> {
  readonly #resource: ResourceContext<S, Data>;
  readonly #hooks: ControlHooks<S>;
  #imageCheck?: Promise<boolean>;

  constructor(resource: ResourceContext<S, Data>, hooks: ControlHooks<S>) {
    this.#resource = resource;
    this.#hooks = hooks;
  }

  listen(): void {
    const resource = this.#resource;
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
      [messages.refreshSignal, () => this.#refresh(), 'Go on in a new run, with the same state'],
    ] as const;
    for (const [signal, handler, description] of signals) setHandler(signal, handler, { description });

    setHandler(messages.statusQuery, () => resource.status, { description: 'Its phase and problem' });
    setHandler(messages.specQuery, () => resource.spec, { description: 'The spec that was last applied' });
    setHandler(messages.previewQuery, (request) => this.#preview(request), { description: 'What an apply would meet' });
    setHandler(messages.explainQuery, () => ({ status: resource.status, story: resource.progress.story }), {
      description: 'Its status, with the story of its attempts',
    });
    setHandler(
      messages.applyUpdate,
      async (request) => {
        await checkSpec(request.spec, resource.spec.kind);
        const imageCheck = request.replace && !resource.intent.ending ? this.#checkImage(request.spec as S) : undefined;
        if (this.earlierChange) await this.earlierChange;
        const outcome = this.apply(request);
        if (outcome === 'updated' || !imageCheck || (await imageCheck)) return outcome;
        throw refusal(
          `${resource.ref} has this spec already, and Glance did not say whether its image is new. Try again.`,
        );
      },
      {
        description: 'Take a new spec: {spec, replace?, adopt?}',
        validator: (request: ApplyRequest) => {
          const objection = this.#objectToTarget(request);
          if (objection) throw refusal(objection);
        },
      },
    );
  }

  /** Set while an apply waits for its image. Later changes wait for it too, so that all are taken in order. */
  get earlierChange(): Promise<unknown> | undefined {
    return this.#imageCheck;
  }

  setPaused(paused: boolean): void {
    const { intent, progress, retries } = this.#resource;
    if (intent.paused === paused || intent.ending) return;
    intent.setPaused(paused);
    progress.addEvent(paused ? 'Paused.' : 'Resumed.');
    if (!paused && !retries.outOfAttempts) retries.skipBackoff();
    this.#resource.publish();
  }

  retry(): void {
    const { progress, retries } = this.#resource;
    if (retries.outOfAttempts) retries.allowMoreAttempts();
    progress.addEvent('Asked to retry.');
    retries.skipBackoff();
    this.#hooks.onRetry?.();
    this.#resource.publish();
  }

  end(ending: Ending, askedAtMs = Date.now()): void {
    const { intent, progress, retries } = this.#resource;
    this.#hooks.onEnd?.();
    // `delete --keep` can overtake a delete, as the way out of a stuck one. The other way round would destroy.
    if (intent.ending === ending || intent.ending === 'keep') return retries.skipBackoff();
    intent.askToEnd(ending, askedAtMs);
    retries.cancel();
    progress.clearProblem();
    progress.addEvent(ending === 'keep' ? 'Asked to give up ownership.' : 'Asked to delete.');
    progress.setPhase('Deleting');
    this.#resource.publish();
  }

  /** Takes a spec that has passed `checkSpec`. */
  apply(request: ApplyRequest): ApplyOutcome {
    const resource = this.#resource;
    const { intent, progress, retries, spec: previous } = resource;
    const { refusal: objection, changed } = this.#validateApply(request, 'apply');
    if (objection) throw refusal(objection);
    const consent = { adopt: request.adopt || undefined, replace: request.replace || undefined };
    this.#hooks.onAccepted?.(consent);

    const given = intent.consent;
    const isNewConsent = (consent.adopt && !given.adopt) || (consent.replace && !given.replace);
    const hasUseForConsent = resource.shownPhase !== 'Ready' || Boolean(resource.status.replicas?.outdated);
    if (!changed && !(isNewConsent && hasUseForConsent) && !(consent.replace && this.#hooks.hasOldImage?.())) {
      // Whoever applies again has probably mended what blocked the resource, and should not be shown the old problem.
      if (resource.shownPhase === 'Blocked' || retries.backoff?.endless) this.retry();
      return 'unchanged';
    }

    intent.setSpec(request.spec as S);
    intent.setConsent(
      changed ? consent : { adopt: consent.adopt ?? given.adopt, replace: consent.replace ?? given.replace },
    );
    if (progress.hasBeenReady) progress.startClock();
    if (changed) retries.resetCounts();
    progress.addEvent(changed ? 'Took a new spec.' : `Applied again with --${consent.adopt ? 'adopt' : 'replace'}.`);
    retries.skipBackoff();
    progress.setPhase('Provisioning');
    intent.restartPass();
    this.#hooks.onChanged?.(previous, consent);
    resource.publish();
    return 'updated';
  }

  #checkImage(spec: S): Promise<boolean> | undefined {
    return (this.#imageCheck ??= this.#hooks.checkImage?.(spec)?.finally(() => (this.#imageCheck = undefined)));
  }

  #refresh(): void {
    // A worker of the first release ignores this signal, and a replay of that worker's history must too.
    if (patchedInFormat2('refresh')) this.#resource.continueAsNewAtNextWait();
  }

  /** Serves both an apply and a plan, so that the two cannot disagree. */
  #validateApply(request: ApplyRequest, asker: 'apply' | 'query'): Preview {
    const { spec, ...consent } = request;
    const changed = canonicalJson(spec) !== canonicalJson(this.#resource.spec);
    const objection =
      this.#objectToTarget(request) ?? (changed ? this.#hooks.refuse?.(spec as S, consent, asker) : undefined);
    return { changed, refusal: objection };
  }

  #preview(request: ApplyRequest): Preview {
    const preview = this.#validateApply(request, 'query');
    if (preview.refusal) return preview;
    const standing = this.#hooks.placement?.(request.spec as S, request);
    return { ...preview, paused: this.#resource.intent.paused, standing };
  }

  /** Why this workflow is the wrong one to take the request, if it is. */
  #objectToTarget(request: Partial<ApplyRequest> | undefined): string | undefined {
    const { ref, spec, intent } = this.#resource;
    if (intent.ending) return `${ref} is being deleted. Wait for that to end, then apply again.`;
    if (request?.spec?.kind !== spec.kind || request.spec.name !== spec.name) {
      return `${ref} takes {spec: ...} with kind ${spec.kind} and name ${spec.name}.`;
    }
    if (request.spec.cloud !== spec.cloud) {
      return `${ref} is on cloud ${spec.cloud}, and that never changes. Delete it first, or use another name.`;
    }
    return undefined;
  }
}
