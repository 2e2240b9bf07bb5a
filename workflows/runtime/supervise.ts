import { allHandlersFinished, CancellationScope, condition, workflowInfo } from '@temporalio/workflow';
import type { Cause } from '../../model/reasons.js';
import { refOf } from '../../model/ref.js';
import type { Spec } from '../../model/spec.js';
import type { Status } from '../../model/status.js';
import { checkSpec, refusal } from './check-spec.js';
import type { Controls } from './controls.js';
import { AttemptFailed, Interrupted } from './failures.js';
import { markFormat } from './patches.js';
import type { ResourceContext } from './resource.js';

/** What a server, a pool and a host each do in their own way. */
export interface Behaviour {
  kind: Spec['kind'];
  /** The spec comes from an earlier run or from a pool, and needs no check. */
  specIsChecked: boolean;
  /** One pass towards the spec: observe, decide, act. It is called again whenever it returns, fails or is interrupted. */
  maintain(): Promise<void>;
  /** Called when a pass throws `AttemptFailed`. It must call `retries.recordFailedAttempt`. */
  onFailedAttempt(cause: Cause): void;
  /** Deletes or abandons all that the resource owns, as `intent.ending` says. It runs uninterruptibly. */
  remove(): Promise<void>;
  /** Runs last, when the phase is Deleted. */
  afterDeleted?(): Promise<void>;
}

/** The life that servers, pools and hosts share: each is maintained until it is asked to end, and then removed. */
export async function supervise<S extends Spec, Data extends object>(
  resource: ResourceContext<S, Data>,
  controls: Controls<S, Data>,
  behaviour: Behaviour,
): Promise<Status> {
  markFormat();
  // Cancelling means deleting, unless the resource is protected. Everything runs shielded, so that a cancel cannot cut a request or an undo short.
  let cancellation: Error | undefined;
  CancellationScope.current().cancelRequested.catch((error: Error) => {
    if (controls.cancel()) cancellation = error;
  });

  await CancellationScope.nonCancellable(async () => {
    // Before the first wait, as Temporal turns away an update that finds no handler.
    controls.listen();
    if (!behaviour.specIsChecked) await checkInput(resource.spec, behaviour.kind);
    do {
      while (!resource.intent.ending) await runPass(resource, behaviour);
    } while ((await removeAll(resource, behaviour)) === 'called off');

    resource.retries.clearFailedCall();
    resource.progress.markDeleted();
    resource.publish();
    await behaviour.afterDeleted?.();
    await condition(allHandlersFinished);
  });
  if (cancellation) throw cancellation;
  return resource.status;
}

async function checkInput(spec: Spec, kind: Spec['kind']): Promise<void> {
  await checkSpec(spec, kind);
  const ref = refOf(spec);
  if (workflowInfo().workflowId !== ref)
    throw refusal(`The workflow id must be ${ref}: it is the guard against a double.`);
}

function runPass<S extends Spec, Data extends object>(
  resource: ResourceContext<S, Data>,
  behaviour: Behaviour,
): Promise<void> {
  const { intent } = resource;
  const { revision } = intent;
  const intentChanged = (): boolean => intent.ending !== undefined || intent.revision !== revision;
  return resource.interruptibleBy(intentChanged, behaviour.maintain).catch((error: unknown) => {
    if (error instanceof AttemptFailed) behaviour.onFailedAttempt(error.cause);
    else if (!(error instanceof Interrupted)) throw error;
    // A failure under the old spec must not hold up a new spec or a delete.
    if (intentChanged()) resource.retries.skipBackoff();
  });
}

async function removeAll<S extends Spec, Data extends object>(
  resource: ResourceContext<S, Data>,
  behaviour: Behaviour,
): Promise<void | 'called off'> {
  for (;;) {
    const { ending } = resource.intent;
    if (!ending) return 'called off';
    try {
      resource.progress.setPhase('Deleting');
      await resource.uninterruptible(() => resource.waitOutBackoff());
      return await resource.uninterruptible(behaviour.remove);
    } catch (error) {
      if (error instanceof AttemptFailed) resource.retries.recordFailedAttempt(error.cause);
      else if (!(error instanceof Interrupted)) throw error;
      // What stopped the delete is no reason to hold up a `delete --keep` that came meanwhile.
      if (resource.intent.ending !== ending) resource.retries.skipBackoff();
    }
  }
}
