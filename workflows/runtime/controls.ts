import { setHandler } from '@temporalio/workflow';
import type { Consent } from '../../model/consent.js';
import { differsOnlyInFleetKeys, diffSpecs } from '../../model/diff.js';
import { protectionRefusal, scalesToZero } from '../../model/protection.js';
import type { Revision } from '../../model/revision.js';
import type { Spec } from '../../model/spec.js';
import { describeKeysToReplace } from '../../protocol/effects.js';
import { canonicalJson } from '../../protocol/fingerprint.js';
import * as messages from '../../protocol/messages.js';
import type { ApplyOutcome, ApplyRequest, Asker, Ending, EndRequest } from '../../protocol/messages.js';
import type { CurrentPlacement, Preview } from '../../protocol/preview.js';
import { askerOf, sentAtMsOf } from './asker.js';
import { checkSpec, refusal } from './check-spec.js';
import { patchedInFormat2 } from './patches.js';
import type { ResourceContext } from './resource.js';

const MOST_KEYS_IN_STORY = 8;

/** Where a kind of resource has a say in what people ask of it. No hook but `beforeReplace` may wait. */
export interface ControlHooks<S extends Spec> {
  /** Why this change is not allowed, if it is not. Asked only when the spec differs. */
  refuse?(spec: S, consent: Consent, asker: 'apply' | 'query'): string | undefined;
  /** For `muster plan`. Gives undefined until the resource has discovered what is already there. */
  placement?(spec: S, consent: Consent): CurrentPlacement | undefined;
  /** Before an apply with `--replace`: starts to look up what the answer depends on, if anything. False: Glance did not say what the image's name stands for now. */
  beforeReplace?(spec: S): Promise<boolean> | undefined;
  /** `--replace` has something to replace, although the spec is as it was. */
  hasOldImage?(): boolean;
  /** Whether this spec would cost a machine if it came with `--replace`, whatever its image's name stands for. */
  needsNewMachine(spec: S): boolean;
  /** Called for every apply that is accepted, even if it changes nothing. */
  onAccepted?(consent: Consent): void;
  /** Called after a new spec, or a new consent, has been taken. */
  onChanged?(previous: S, consent: Consent): void;
  onRetry?(): void;
  /** Called whenever anyone asks for the end, even if it is under way. */
  onEnd?(): void;
  /** Called when a person's request for the end is taken. */
  onAskedToEnd?(by: string | undefined, hasTime: boolean): void;
}

/** What people can ask of a resource. A handler only changes state, and the workflow's next pass acts on that. */
export class Controls<S extends Spec, Data extends object> {
  readonly #resource: ResourceContext<S, Data>;
  readonly #hooks: ControlHooks<S>;
  #lookup?: Promise<boolean>;
  /** Applies with `protect` whose spec is being checked. A reset delivers them together with any later delete. */
  #protectionsComing = 0;

  constructor(resource: ResourceContext<S, Data>, hooks: ControlHooks<S>) {
    this.#resource = resource;
    this.#hooks = hooks;
  }

  listen(): void {
    const resource = this.#resource;
    const onSignal = (signal: typeof messages.pauseSignal, description: string, handler: (by?: string) => void): void =>
      setHandler(signal, (request?: Asker) => handler(askerOf(request)), { description });
    onSignal(messages.pauseSignal, 'Finish the request in flight and any undo, then start nothing', (by) =>
      this.setPaused(true, by),
    );
    onSignal(messages.resumeSignal, 'Go on after a pause', (by) => this.setPaused(false, by));
    onSignal(messages.retrySignal, 'Try again now, instead of waiting', (by) => this.retry(by));

    setHandler(messages.statusQuery, () => resource.status, { description: 'Its phase and problem' });
    setHandler(messages.specQuery, () => resource.spec, { description: 'The spec that was last applied' });
    setHandler(messages.previewQuery, (request) => this.#preview(request), { description: 'What an apply would meet' });
    setHandler(messages.historyQuery, () => resource.revisions.list(resource.spec), {
      description: 'Its last specs, with who applied each',
    });
    setHandler(
      messages.explainQuery,
      () => ({ status: resource.status, story: resource.progress.story, console: resource.progress.console }),
      { description: 'Its status, with the story of its attempts' },
    );
    setHandler(
      messages.applyUpdate,
      async (request) => {
        const protects = Number(request.spec.protect === true);
        this.#protectionsComing += protects;
        try {
          await checkSpec(request.spec, resource.spec.kind);
        } finally {
          this.#protectionsComing -= protects;
        }
        const lookup = request.replace && !resource.intent.ending ? this.#beforeReplace(request.spec as S) : undefined;
        if (this.earlierChange) await this.earlierChange;
        const outcome = this.apply(request);
        if (outcome === 'updated' || !lookup || (await lookup)) return outcome;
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

    // What came before a run's first task is handled in the order of these calls, and a protection must precede a delete.
    setHandler(messages.deleteSignal, (request) => void this.askToEnd('delete', request), {
      description: 'Remove all that it owns from the cloud, then end',
    });
    setHandler(messages.abandonSignal, (request) => void this.askToEnd('keep', request), {
      description: 'Give up ownership and end, deleting nothing',
    });
    setHandler(messages.refreshSignal, () => this.#refresh(), {
      description: 'Go on in a new run, with the same state',
    });
  }

  /** Set while an apply waits for `beforeReplace`. Later changes wait for it too, so that all are taken in order. */
  get earlierChange(): Promise<unknown> | undefined {
    return this.#lookup;
  }

  setPaused(paused: boolean, by?: string): void {
    const { intent, progress, retries } = this.#resource;
    if (intent.paused === paused || intent.ending) return;
    intent.setPaused(paused);
    progress.addRequest(paused ? 'Paused.' : 'Resumed.', { by });
    if (!paused && !retries.outOfAttempts) retries.skipBackoff();
    this.#resource.publish();
  }

  retry(by?: string): void {
    const { progress, retries } = this.#resource;
    if (retries.outOfAttempts) retries.allowMoreAttempts();
    progress.addRequest('Asked to retry.', { by });
    retries.skipBackoff();
    this.#hooks.onRetry?.();
    this.#resource.publish();
  }

  /** A person's request for the end. False if it is refused. */
  askToEnd(ending: Ending, request?: EndRequest): boolean {
    const { intent, progress } = this.#resource;
    const by = askerOf(request);
    if (this.#isGuarded) {
      progress.addRequest(`Refused ${ending === 'keep' ? 'to give up ownership' : 'a delete'}, as it is protected.`, {
        by,
      });
      return false;
    }
    if (!intent.ending) this.#hooks.onAskedToEnd?.(by, typeof request?.sentAtMs === 'number');
    this.end(ending, sentAtMsOf(request, progress.story), by);
    return true;
  }

  /** Temporal's Cancel. False if it only pauses. */
  cancel(): boolean {
    if (!this.#isGuarded) return this.askToEnd('delete');
    const resource = this.#resource;
    resource.progress.addEvent('It was cancelled in Temporal. As it is protected, that only pauses it.');
    this.setPaused(true);
    // A run can be cancelled only once, and its handlers can call no activity afterwards.
    resource.continueAsNewAtNextWait();
    resource.intent.restartPass();
    return false;
  }

  /** A member that its pool is removing has nothing left to protect, and may be stuck. */
  get #isGuarded(): boolean {
    const { intent } = this.#resource;
    return (intent.isProtected || this.#protectionsComing > 0) && !intent.ending;
  }

  /** Ends the resource, protected or not. */
  end(ending: Ending, askedAtMs = Date.now(), by?: string): void {
    const { intent, progress, retries } = this.#resource;
    this.#hooks.onEnd?.();
    // `delete --keep` can overtake a delete, as the way out of a stuck one. The other way round would destroy.
    if (intent.ending === ending || intent.ending === 'keep') return retries.skipBackoff();
    intent.askToEnd(ending, askedAtMs);
    retries.cancel();
    progress.clearProblem();
    progress.addRequest(ending === 'keep' ? 'Asked to give up ownership.' : 'Asked to delete.', { by });
    progress.setPhase('Deleting');
    this.#resource.publish();
  }

  /** Takes a spec that has passed `checkSpec`. */
  apply(request: ApplyRequest, action: Revision['action'] = request.rollback ? 'rollback' : 'apply'): ApplyOutcome {
    const resource = this.#resource;
    const { intent, progress, retries, spec: previous } = resource;
    const { refusal: objection, changed } = this.#validateApply(request, 'apply');
    if (objection) throw refusal(objection);
    const by = askerOf(request);
    const isProtected = this.#isProtectedWith(request);
    if (isProtected && request.replace && this.#hooks.hasOldImage?.())
      throw refusal(this.#protectionRefusal('--replace'));
    const consent = { adopt: request.adopt || undefined, replace: (request.replace && !isProtected) || undefined };
    this.#hooks.onAccepted?.(consent);

    const given = intent.consent;
    const isNewConsent = (consent.adopt && !given.adopt) || (consent.replace && !given.replace);
    const hasUseForConsent = resource.shownPhase !== 'Ready' || Boolean(resource.status.replicas?.outdated);
    if (!changed && !(isNewConsent && hasUseForConsent) && !(consent.replace && this.#hooks.hasOldImage?.())) {
      // Whoever applies again has probably mended what blocked the resource, and should not be shown the old problem.
      if (resource.shownPhase === 'Blocked' || retries.backoff?.endless) this.retry(by);
      return 'unchanged';
    }

    intent.setSpec(request.spec as S);
    intent.setConsent(
      changed ? consent : { adopt: consent.adopt ?? given.adopt, replace: consent.replace ?? given.replace },
    );
    if (progress.hasBeenReady) progress.startClock();
    if (changed) retries.resetCounts();
    if (changed) this.recordRevision(previous, 'Took a new spec.', { by, action, restores: request.rollback?.to });
    else progress.addRequest(`Applied again with --${consent.adopt ? 'adopt' : 'replace'}.`, { by });
    retries.skipBackoff();
    progress.setPhase('Provisioning');
    intent.restartPass();
    this.#hooks.onChanged?.(previous, consent);
    resource.publish();
    return 'updated';
  }

  /** For a spec that has just been set. */
  recordRevision(previous: S, text: string, origin: Pick<Revision, 'by' | 'action' | 'restores'>): void {
    const { revisions, progress, spec } = this.#resource;
    revisions.record(previous, spec, origin);
    const changed = diffSpecs(previous, spec).map(({ key }) => key);
    progress.addRequest(text, {
      by: origin.by,
      revision: revisions.number,
      changed: changed.slice(0, MOST_KEYS_IN_STORY),
    });
  }

  #beforeReplace(spec: S): Promise<boolean> | undefined {
    return (this.#lookup ??= this.#hooks.beforeReplace?.(spec)?.finally(() => (this.#lookup = undefined)));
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
      this.#objectToTarget(request) ??
      this.#objectAsProtected(request) ??
      (changed ? this.#hooks.refuse?.(spec as S, consent, asker) : undefined);
    return { changed, refusal: objection };
  }

  /** A spec that lifts the protection is still under it, so that no single apply both lifts and destroys. */
  #isProtectedWith({ spec }: ApplyRequest): boolean {
    return this.#resource.intent.isProtected || spec.protect === true;
  }

  /** `--replace` on a whole folder is no mistake, and is refused only where it would replace something. */
  #objectAsProtected(request: ApplyRequest): string | undefined {
    if (!this.#isProtectedWith(request)) return undefined;
    const spec = request.spec as S;
    if (scalesToZero(this.#resource.spec, spec)) return this.#protectionRefusal('scaling to zero');
    if (!request.replace && differsOnlyInFleetKeys(this.#resource.spec, spec)) return undefined;
    // A pool takes a new template without `--replace`, and keeps its members. Nothing else can.
    const wouldReplace = (request.replace || spec.kind !== 'Pool') && this.#hooks.needsNewMachine(spec);
    const keys = describeKeysToReplace(this.#resource.spec, spec);
    return wouldReplace ? this.#protectionRefusal(`a replacement${keys && ` for ${keys}`}`) : undefined;
  }

  #protectionRefusal(what: string): string {
    const { ref, status } = this.#resource;
    return protectionRefusal(ref, what, status.pool);
  }

  #preview(request: ApplyRequest): Preview {
    const preview = this.#validateApply(request, 'query');
    if (preview.refusal) return preview;
    const isProtected = this.#isProtectedWith(request) || undefined;
    const standing = this.#hooks.placement?.(request.spec as S, {
      ...request,
      replace: request.replace && !isProtected,
    });
    return { ...preview, paused: this.#resource.intent.paused, protected: isProtected, standing };
  }

  /** Why this workflow is the wrong one to take the request, if it is. */
  #objectToTarget(request: Partial<ApplyRequest> | undefined): string | undefined {
    const { ref, spec, intent, revisions } = this.#resource;
    if (intent.ending) return `${ref} is being deleted. Wait for that to end, then apply again.`;
    if (request?.spec?.kind !== spec.kind || request.spec.name !== spec.name) {
      return `${ref} takes {spec: ...} with kind ${spec.kind} and name ${spec.name}.`;
    }
    if (request.spec.cloud !== spec.cloud) {
      return `${ref} is on cloud ${spec.cloud}, and that never changes. Delete it first, or use another name.`;
    }
    if (request.rollback && request.rollback.from !== revisions.number) {
      return `${ref} was changed meanwhile, and is at revision ${revisions.number}. See muster history ${ref}.`;
    }
    return undefined;
  }
}
