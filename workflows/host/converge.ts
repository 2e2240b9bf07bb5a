// A host's control loop: read the node, decide on one change, make it, and read again, until nothing is left to change.
import type { Cause } from '../../model/reasons.js';
import { AttemptFailed, Interrupted } from '../runtime/failures.js';
import { retryUntilDone } from '../runtime/retry-until-done.js';
import { changeNode, failIfLastChangeFailed, waitForIronic } from './act.js';
import type { Decision, Situation } from './decide.js';
import { readNode, situationOf } from './observe.js';
import { releasePermit } from './permit.js';
import type { HostContext } from './state.js';

type Decide = (situation: Situation) => Decision;

/** Gives what blocks the host, if it had to stop short. The host holds no permit once this has returned or failed. */
export async function converge(host: HostContext, decide: Decide): Promise<Cause | undefined> {
  const isPausedWithPermit = (): boolean => host.intent.paused && host.reservation.hold !== undefined;
  const readAndAct = async (lastFailure?: Cause): Promise<Cause | undefined> => {
    if (!lastFailure) await readNode(host);
    // A change that failed may have been made all the same. A wait that timed out has just read the node.
    else if (lastFailure.reason !== 'StepTimeout') await host.retries.keepingFailedCall(() => readNode(host));
    return decideAndAct(host, decide);
  };
  try {
    const blocker = await host.interruptibleBy(isPausedWithPermit, () =>
      retryUntilDone(readAndAct, (cause) => host.waitToRetry(cause)),
    );
    await releasePermit(host);
    return blocker;
  } catch (error) {
    if (error instanceof AttemptFailed || error instanceof Interrupted) await releasePermit(host);
    throw error;
  }
}

/** Each action ends by recording the node as it then is, for the next decision. */
async function decideAndAct(host: HostContext, decide: Decide): Promise<Cause | undefined> {
  const { data, intent } = host;
  while (!(data.sparesNewerNode && intent.ending === 'delete')) {
    const { node } = data;
    const decision = decide(situationOf(host));
    if (node && intent.ending !== 'keep') {
      // Ironic may name the new state a moment before it has written the error and let go of the lock.
      if (decision.do === 'wait' || (data.ironicWork && node.lockedBy)) {
        await waitForIronic(host, node);
        continue;
      }
      failIfLastChangeFailed(host, node);
    }
    if (decision.do === 'stop') return decision.cause;
    if (decision.do === 'done' || decision.do === 'wait') break;
    const changed = await changeNode(host, decision);
    if (changed && (decision.do === 'remove' || decision.do === 'release')) break;
  }
  return undefined;
}
