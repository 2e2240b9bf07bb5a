// Runs a table of steps forwards to build a server, and backwards to undo or abandon it.
import { forgetAttempt, isUnwanted, newAttempt } from './attempt.js';
import { ownerOf, type Attempt, type ServerContext } from './state.js';
import type { Step } from './step.js';

/** Begins an attempt, or goes on with the attempt that is under way. */
export async function runSteps(server: ServerContext, steps: readonly Step[]): Promise<void> {
  await server.waitUntil(() => !server.intent.paused);
  const attempt = (server.data.attempt ??= newAttempt(server));
  server.interruptPassWhen(() => isUnwanted(server, attempt));
  // An await more or less between two steps would reorder a member's commands. See test/upgrade/interleavings.ts.
  for (const step of steps.filter(({ appliesTo }) => appliesTo?.(server.spec.server, server.data) ?? true)) {
    await (step.doneAs ? runOnce(server, attempt, step, step.doneAs) : step.run(server, attempt));
    // A server that was picked up in a bad state is not rolled back. The other steps wait for it to recover.
    if (server.data.unhealthy) return;
  }
  // An apply during the last step needed no `--replace`. So restart now, as a protected server would need that consent.
  if (isUnwanted(server, attempt)) server.restartIfInterrupted();
  attempt.protected = true;
}

async function runOnce(server: ServerContext, attempt: Attempt, step: Step, doneAs: string): Promise<void> {
  const { finishedSteps } = attempt;
  if (!finishedSteps.includes(doneAs)) await step.run(server, attempt).then(() => finishedSteps.push(doneAs));
}

export async function rollBack(server: ServerContext, steps: readonly Step[]): Promise<void> {
  // A pause keeps a failed server there for a person to look at. Quota that no server uses is released even so.
  if (server.data.attempt?.created.server?.id) await server.waitWhilePaused('Roll back');
  await server.uninterruptible(() => undoSteps(server, steps));
}

/** A server that has passed to another owner is abandoned instead, with the volume and floating IP that it runs with. */
export async function undoSteps(server: ServerContext, steps: readonly Step[]): Promise<void> {
  const { attempt } = server.data;
  if (!attempt) return;
  let hasOtherOwner: boolean | undefined;
  for (const step of steps.toReversed()) {
    if (step.hasUndo?.(attempt, server.data) === false) continue;
    if (step.makesCloudResource) hasOtherOwner ??= await serverHasOtherOwner(server, attempt);
    await (step.makesCloudResource && hasOtherOwner ? step.abandon : step.undo)?.(server, attempt);
  }
  forgetAttempt(server);
}

/** `delete --keep`. */
export async function abandonSteps(server: ServerContext, steps: readonly Step[]): Promise<void> {
  const { attempt } = server.data;
  if (attempt) for (const step of steps.toReversed()) await step.abandon?.(server, attempt);
}

/** A server with no volume or floating IP needs no read here, as its own delete checks the stamp. */
async function serverHasOtherOwner(
  server: ServerContext,
  { created, protected: isProtected }: Attempt,
): Promise<boolean> {
  const id = created.server?.id;
  if (!isProtected || id === undefined || !(created.volume ?? created.address)) return false;
  const { trouble } = await server.call('Read the server', (activities) =>
    activities.readServer(server.pin, id, ownerOf(server)),
  );
  return trouble?.reason === 'ForeignOwner';
}
