// `muster reboot` and `muster replace`.
import { setHandler } from '@temporalio/workflow';
import { protectionRefusal } from '../../model/protection.js';
import { leaseRef } from '../../model/ref.js';
import { rebootUpdate, replaceUpdate, type RebootRequest, type ReplaceRequest } from '../../protocol/messages.js';
import { briefActivities } from '../runtime/activities.js';
import { askerOf } from '../runtime/asker.js';
import { refusal } from '../runtime/check-spec.js';
import { rebootRefusal } from '../runtime/reboot-refusal.js';
import { callOffDrain } from './registries/leaving.js';
import { ownerOf, type Attempt, type ServerContext } from './state.js';

export function listenForActions(server: ServerContext): void {
  setHandler(rebootUpdate, (request) => reboot(server, request), {
    description: 'Reboot the server: {hard?}',
    validator: (_request) => void requireServer(server),
  });
  setHandler(replaceUpdate, (request) => askToReplace(server, request), {
    description: 'Delete the server and build another: {serverId?}',
    validator: (request: ReplaceRequest | undefined) => void requireReplaceable(server, request),
  });
}

/** One try, as a second request would reboot twice. */
async function reboot(server: ServerContext, request?: RebootRequest): Promise<string> {
  const { id } = requireServer(server);
  const hard = request?.hard === true;
  try {
    await briefActivities('Reboot the server').rebootServer({ pin: server.pin, id, owner: ownerOf(server), hard });
  } catch (error) {
    throw rebootRefusal(server.ref, error, `see muster logs ${server.ref}`);
  }
  server.progress.addRequest(`Asked for a ${hard ? 'hard' : 'soft'} reboot of server ${id}.`, { by: askerOf(request) });
  if (server.data.unhealthy) server.data.nudge ??= {};
  return id;
}

/** A member is only marked. Its pool then replaces it as in a rollout, within the same limits. */
function askToReplace(server: ServerContext, request?: ReplaceRequest): string {
  const { data, intent, progress, retries } = server;
  const { attempt, id } = requireReplaceable(server, request);
  const by = askerOf(request);
  progress.addRequest(`Asked to replace server ${id}.`, { by });
  if (data.member) data.request = { to: 'replace', by };
  else {
    attempt.isToBeReplaced = true;
    progress.startClock();
    retries.skipBackoff();
    progress.setPhase('Provisioning');
    intent.restartPass();
    server.publish();
  }
  return id;
}

/** For a server that has just been protected. Once its drain is over, there is no way back. */
export function callOffReplacement(server: ServerContext, attempt: Attempt): void {
  attempt.isToBeReplaced = undefined;
  const isThere = attempt.protected && server.data.unhealthy?.cause.reason !== 'ServerGone';
  if (isThere && attempt.draining) callOffDrain(server, attempt);
}

function requireServer({ data: { attempt }, intent, ref }: ServerContext): { attempt: Attempt; id: string } {
  const id = attempt?.created.server?.id;
  if (intent.ending) throw refusal(`${ref} is being deleted.`);
  const isThere = attempt?.needsRollback ? attempt.keptSinceMs !== undefined : attempt?.protected;
  if (attempt && id !== undefined && isThere) return { attempt, id };
  throw refusal(`${ref} has no server that is built. See muster get ${ref}.`);
}

function requireReplaceable(server: ServerContext, request?: ReplaceRequest): { attempt: Attempt; id: string } {
  const { data, intent, ref } = server;
  const { attempt, id } = requireServer(server);
  if (intent.isProtected) throw refusal(protectionRefusal(ref, 'a replacement', data.member?.pool));
  if ((request?.serverId ?? id) !== id) throw refusal(`${ref} has server ${id} now, so nothing was replaced.`);
  if (attempt.needsRollback) throw refusal(`${ref} has failed. To have it built again now, run muster retry ${ref}.`);
  if (data.holder) throw refusal(`${ref} is held by ${leaseRef(data.holder.name)}. Release that with --discard.`);
  if (intent.paused) throw refusal(`${ref} is paused. Resume it, or its pool, first.`);
  return { attempt, id };
}
