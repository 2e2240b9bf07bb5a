import { describeCause, type Cause } from '../../model/reasons.js';
import type { Timer } from '../lifecycle/lifecycle.js';
import { patchedInFormat2 } from '../patches.js';
import { cloudOutranksHistory, findAll, namesakesCause, yieldToNewerServer } from './newer-server.js';
import { ownerOf, type ServerRun } from './state.js';
import { removeStrays } from './undo.js';

/** Idles, adding nothing to the history, until audit or a person asks for another look. Then it reads and decides. */
export async function watchOver(run: ServerRun): Promise<void> {
  const { data } = run;
  const { attempt, health } = data;
  const id = attempt?.made.server?.id;
  if (!attempt || id === undefined) throw new Error('There is no server to watch over');

  // A new spec may have come during the last call, and Ready would use up the consent that came with it.
  if (run.interrupted && patchedInFormat2('heed-late-apply')) return;
  run.step = undefined;
  const namesakes = namesakesCause(run);
  if (namesakes) run.show('Blocked', namesakes);
  else if (!health) run.ready();
  else if (!data.nudge) run.show(health.cause.reason === 'ForeignOwner' ? 'Blocked' : 'Degraded', health.cause);
  await run.wait(() => data.nudge !== undefined, graceTimer(run));

  const nudge = data.nudge;
  const view = await run.call('Read the server', (steps) => steps.readServer(run.pin, id, ownerOf(run)));
  // Before anyone hears that it is gone, and builds another.
  if (view.trouble?.reason === 'ServerGone' && cloudOutranksHistory() && (await yieldToNewerServer(run))) return;
  // One that came during the read may be about something later.
  if (data.nudge === nudge) data.nudge = undefined;
  recordHealth(run, view.trouble);
  // One that was picked up in ERROR may have had none.
  if (!attempt.addresses?.length) attempt.addresses = view.addresses;

  if (view.trouble?.reason === 'ServerGone' && nudge?.rebuild) {
    run.state.startedAtMs = Date.now();
    attempt.over = true;
  } else if (view.trouble?.reason === 'ForeignOwner' && run.state.consent.adopt) {
    Object.assign(data, { attempt: undefined, health: undefined, surveyed: false });
  } else if (nudge?.strays && view.trouble?.reason !== 'ForeignOwner') {
    await removeStrays(run, await findAll(run));
  }
}

/** A member in ERROR reads again when its grace is over, so that its pool replaces it on fresh evidence. */
function graceTimer({ data: { health, member }, policy }: ServerRun): Timer | undefined {
  if (!member || health?.cause.reason !== 'ServerError' || health.replaceable) return undefined;
  return { untilMs: health.sinceMs + policy.unhealthyAfterMs, summary: 'Give it time to recover' };
}

export function recordHealth(run: ServerRun, trouble: Cause | undefined): void {
  const { data } = run;
  const goesOn = data.health?.cause.reason === trouble?.reason;
  if (!goesOn) run.note(trouble ? describeCause(trouble) : 'The server has recovered.', trouble?.reason);
  if (!trouble) return void (data.health = undefined);
  const sinceMs = (goesOn && data.health?.sinceMs) || Date.now();
  const overdue = trouble.reason === 'ServerError' && Date.now() >= sinceMs + run.policy.unhealthyAfterMs;
  data.health = { cause: trouble, sinceMs, replaceable: overdue || trouble.reason === 'ServerGone' };
}
