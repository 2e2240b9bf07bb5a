import { allHandlersFinished, CancellationScope, condition, workflowInfo } from '@temporalio/workflow';
import type { Cause } from '../../model/reasons.js';
import { refOf } from '../../model/ref.js';
import type { Spec } from '../../model/spec.js';
import type { Status } from '../../model/status.js';
import { markFormat } from '../patches.js';
import { checkSpec, refusal, type Controls } from './controls.js';
import { AttemptFailed, Interrupted } from './failures.js';
import type { Lifecycle } from './lifecycle.js';

export interface Behaviour {
  kind: Spec['kind'];
  /** The spec comes from an earlier run or from a pool, and needs no check. */
  trusted: boolean;
  /** One pass from the top towards the spec. It is called again whenever it returns, fails or is interrupted. */
  maintain(): Promise<void>;
  /** Must call `run.fail`. */
  onFailure(cause: Cause): void;
  /** Deletes or gives up all that it owns, as `state.ending` says. It runs as an undo. */
  remove(): Promise<void>;
  /** Runs last, when the phase is Deleted. */
  farewell?(): Promise<void>;
}

/** Refuses input from which not even a status could be made. */
export function requireObject(spec: unknown): void {
  if (typeof spec !== 'object' || spec === null)
    throw refusal("The workflow's input must be a spec, as a JSON object.");
}

/** The life that servers, pools and hosts share: maintained until asked to end, then removed. */
export async function supervise<S extends Spec, Data>(
  run: Lifecycle<S, Data>,
  controls: Controls<S, Data>,
  behaviour: Behaviour,
): Promise<Status> {
  markFormat();
  // Cancelling is deleting. Everything runs shielded, so that a cancel cannot cut a request or an undo short.
  let cancellation: Error | undefined;
  CancellationScope.current().cancelRequested.catch((error: Error) => {
    cancellation = error;
    controls.end('delete');
  });

  await CancellationScope.nonCancellable(async () => {
    // Before the first wait, as Temporal turns away an update that finds no handler.
    controls.listen();
    if (!behaviour.trusted) await checkInput(run.spec, behaviour.kind);

    while (!run.state.ending) {
      const { revision } = controls;
      const overtaken = (): boolean => run.state.ending !== undefined || controls.revision !== revision;
      await run.unless(overtaken, behaviour.maintain).catch((error: unknown) => {
        if (error instanceof AttemptFailed) behaviour.onFailure(error.cause);
        else if (!(error instanceof Interrupted)) throw error;
        // A failure that was under way when the spec changed, or a delete came, must not hold that up.
        if (overtaken()) run.lookAgain();
      });
    }
    await removeAll(run, behaviour);

    run.state.phase = 'Deleted';
    run.step = run.obstacle = undefined;
    const left = run.state.kept.length + (run.state.keptUnlisted ?? 0);
    run.note(left > 0 ? `Ended, leaving ${left} behind.` : 'Deleted; nothing remains.');
    run.publish();
    await behaviour.farewell?.();
    await condition(allHandlersFinished);
  });
  if (cancellation) throw cancellation;
  return run.status;
}

async function checkInput(spec: Spec, kind: Spec['kind']): Promise<void> {
  await checkSpec(spec, kind);
  const ref = refOf(spec);
  if (workflowInfo().workflowId !== ref)
    throw refusal(`The workflow id must be ${ref}: it is the guard against a double.`);
}

async function removeAll<S extends Spec, Data>(run: Lifecycle<S, Data>, behaviour: Behaviour): Promise<void> {
  for (;;) {
    const { ending } = run.state;
    try {
      run.show('Deleting');
      await run.undo(() => run.awaitNextAttempt());
      return await run.undo(behaviour.remove);
    } catch (error) {
      if (error instanceof AttemptFailed) run.fail(error.cause);
      else if (!(error instanceof Interrupted)) throw error;
      // What stopped the delete is no reason to hold up a `delete --keep` that came meanwhile.
      if (run.state.ending !== ending) run.lookAgain();
    }
  }
}
