import { hasStableParts } from '../../model/parts.js';
import type { ServerSpec } from '../../model/spec.js';
import type { Status } from '../../model/status.js';
import { supervise } from '../runtime/supervise.js';
import { recordFailedAttempt, replaceServer, requireConsentToReplace, dropAttemptIfUnwanted } from './attempt.js';
import { decide, observe } from './decide.js';
import { deleteAll } from './delete-or-abandon.js';
import { discover, discoverForRemoval } from './discover.js';
import { keepFailedServer, saveConsole } from './failed-server.js';
import { monitor } from './monitor.js';
import { checkForNewerServer, lookBeforeEnding, mustLookBeforeEnding, startOverToDelete } from './newer-server.js';
import { abandonParts, markKept, mustMarkKept, releaseParts } from './parts/remove.js';
import { restoreAddress } from './restore-address.js';
import { abandonSteps, rollBack, runSteps, undoSteps } from './saga.js';
import { startServer, type ServerStart } from './start.js';
import type { ServerContext } from './state.js';
import { applySettings } from './steps/apply-settings.js';
import { attachFloatingIp } from './steps/attach-floating-ip.js';
import { awaitReadiness } from './steps/await-readiness.js';
import { claimParts } from './steps/claim-parts.js';
import { createBootVolume } from './steps/create-boot-volume.js';
import { createServer } from './steps/create-server.js';
import { handOverQuota } from './steps/hand-over-quota.js';
import { pollForFault } from './steps/poll-for-fault.js';
import { prepareRegistries } from './steps/prepare-registries.js';
import { provideParts } from './steps/provide-parts.js';
import { registerNode } from './steps/register-node.js';
import { reserveQuota } from './steps/reserve-quota.js';
import { tidyParts } from './steps/tidy-parts.js';

/** An attempt runs these steps in order. A rollback or a delete runs their undos in reverse. */
// prettier-ignore
const STEPS = [
  // Step               Runs if the spec has   Undo
  reserveQuota,      //                        Release the reservation
  provideParts,      // parts                  (they belong to the name, and stay)
  createBootVolume,  // bootVolume             Delete the volume
  prepareRegistries, // register               Withdraw its values, and tell the registries that the server is gone
  createServer,      //                        Delete the server, and wait until it is gone
  pollForFault,      //                        (only reads)
  claimParts,        // parts                  Unbind the floating IP
  attachFloatingIp,  // floatingIp             Delete the floating IP
  handOverQuota,     //                        (deleting the server frees its quota)
  applySettings,     // changed in place
  awaitReadiness,    // readiness              (only reads)
  registerNode,      // register               Deregister the node, waiting while it drains
  tidyParts,         // parts
];

/** Owns one server, from its first attempt until nothing of it is left. */
export async function provisionServer(spec: ServerSpec, start?: ServerStart): Promise<Status> {
  const { server, controls, poolKnowsAll } = startServer(spec, start);
  return supervise(server, controls, {
    kind: 'Server',
    specIsChecked: start?.carried !== undefined || start?.member !== undefined,
    maintain: () => maintain(server),
    onFailedAttempt: (cause) => recordFailedAttempt(server, cause),
    remove: () => remove(server),
    afterDeleted: poolKnowsAll,
  });
}

/** One pass. A step that fails ends the pass with `AttemptFailed`, and the next pass begins in RollingBack. */
async function maintain(server: ServerContext): Promise<void> {
  dropAttemptIfUnwanted(server);
  if (mustMarkKept(server)) await markKept(server);
  for (;;) {
    switch (decide(observe(server))) {
      case 'SavingConsole':
        await saveConsole(server);
        continue;
      case 'KeepingFailedServer':
        await keepFailedServer(server);
        continue;
      case 'RollingBack':
        await rollBack(server, STEPS);
        continue;
      case 'CheckingForNewerServer':
        await checkForNewerServer(server);
        continue;
      case 'BackingOff':
        await server.waitOutBackoff();
        continue;
      case 'Discovering':
        await discover(server);
        continue;
      case 'Retiring':
        return server.intent.retire();
      case 'Outdated':
        return requireConsentToReplace(server);
      case 'Replacing':
        return replaceServer(server);
      case 'Building':
      case 'Running': // Finished steps are skipped, but something may have changed in place.
        await runSteps(server, STEPS);
        return monitor(server);
      case 'RestoringAddress':
        return restoreAddress(server);
      case 'LookingAgain':
      case 'Unhealthy':
        return monitor(server);
    }
  }
}

async function remove(server: ServerContext): Promise<void> {
  if (server.data.sparesNewerServer && server.intent.ending === 'delete') return;
  if (mustLookBeforeEnding(server)) {
    const halfMade = await lookBeforeEnding(server);
    if (halfMade.length > 0 && server.intent.ending === 'delete') await deleteAll(server, halfMade);
  }
  await discoverForRemoval(server);
  const { data, intent, spec, knownPin } = server;
  const keeps = intent.ending === 'keep';
  await (keeps ? abandonSteps(server, STEPS) : undoSteps(server, STEPS));
  if (data.newerServerToDelete && !keeps) {
    await startOverToDelete(server, data.newerServerToDelete);
    return remove(server);
  }
  if (!knownPin || !(data.parts ?? hasStableParts(spec.server))) return;
  // A member's name outlasts the member, until its pool sends one to clear the slot.
  if (keeps) await abandonParts(server);
  else if (!data.member || data.member.clears) await releaseParts(server);
}
