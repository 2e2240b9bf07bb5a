// Which state a server is in. `maintain` in workflow.ts has the action for each.
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { mayBuild } from '../../protocol/membership.js';
import type { ServerContext, ServerData } from './state.js';

/** In order of precedence: a server is in the first state that applies. */
export type ServerState =
  /** The server has failed after it had booted, and the end of its console is about to be saved. */
  | 'SavingConsole'
  /** The server has failed, and `policy.keepFailed` puts the rollback off. */
  | 'KeepingFailedServer'
  /** The attempt has failed or is no longer wanted, and its steps are being undone. */
  | 'RollingBack'
  /** The audit has seen a server of this name that the history does not know, as after a restore. */
  | 'CheckingForNewerServer'
  /** The audit has seen a change while the workflow was busy with a server that is built. */
  | 'LookingAgain'
  /** The last attempt failed, and the next is not due yet. */
  | 'BackingOff'
  /** The cloud has not been listed yet, and an earlier workflow may have left a server there. */
  | 'Discovering'
  /** A pool's member has used its one attempt, or found nothing to pick up. It ends, and the pool decides what follows. */
  | 'Retiring'
  /** The server was built from another template, and nobody has given `--replace`. */
  | 'Outdated'
  /** The same with `--replace`, or `--replace` has found that the image's name stands for a new image, or `muster replace`. */
  | 'Replacing'
  /** The server is protected, but is in ERROR, stopped, gone, no longer Muster's, or unhealthy in a registry. */
  | 'Unhealthy'
  /** Somebody has released or detached the server's floating IP. */
  | 'RestoringAddress'
  /** The server is protected: it has been Ready, or was picked up, so no failure rolls it back. */
  | 'Running'
  /** An attempt is under way, or about to begin. */
  | 'Building';

export interface Situation extends Readonly<ServerData> {
  /** The fingerprint of the spec's template. */
  template: string;
  backingOff: boolean;
  mayReplace: boolean;
}

export function observe({ data, spec, retries, intent }: ServerContext): Situation {
  return {
    ...data,
    template: templateFingerprint(spec.server),
    backingOff: retries.backoff !== undefined,
    mayReplace: Boolean(intent.consent.replace),
  };
}

export function decide(situation: Situation): ServerState {
  const { attempt, member } = situation;
  if (attempt?.needsConsoleRead) return 'SavingConsole';
  if (attempt?.keptSinceMs !== undefined) return 'KeepingFailedServer';
  if (attempt?.needsRollback) return 'RollingBack';
  if (situation.newerServerSeen) return 'CheckingForNewerServer';
  if (situation.nudgeIsUrgent && situation.nudge && attempt) return 'LookingAgain';
  if (situation.backingOff) return 'BackingOff';
  if (!situation.discovered) return 'Discovering';
  if (member && !mayBuild(member) && !attempt) return 'Retiring';
  if (attempt?.isToBeReplaced) return 'Replacing';
  // An outdated member is left for its pool's rollout.
  if (!member && attempt?.protected && attempt.template !== situation.template) {
    return situation.mayReplace ? 'Replacing' : 'Outdated';
  }
  if (attempt?.hasOldImage && situation.mayReplace) return 'Replacing';
  if (situation.unhealthy) return 'Unhealthy';
  // One that was moved serves another port, and is not taken from there.
  if (attempt?.lostAddress && attempt.lostAddress.loss !== 'moved') return 'RestoringAddress';
  return attempt?.protected ? 'Running' : 'Building';
}
