// What a host does to its node: make one change, wait for Ironic to finish it, and judge how it went.
import { imageFingerprint, type NodeChange, type NodeObservation, type NodeView } from '../../protocol/host.js';
import { activities } from '../runtime/activities.js';
import { AttemptFailed, CallFailed, causeOf } from '../runtime/failures.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { failureOf, overdue } from './causes.js';
import { mayLoseDisks, type Change } from './decide.js';
import { requireNoObstacle } from './look-ahead.js';
import { hostRequestOf, recordObservation } from './observe.js';
import { acquirePermit, releasePermit } from './permit.js';
import { connect } from './ports.js';
import type { HostContext } from './state.js';

const SUMMARIES: Record<Change['do'], string> = {
  enroll: 'Enroll the node',
  configure: "Set the node's details",
  verify: 'Verify the BMC',
  inspect: 'Inspect the hardware',
  bios: 'Set the BIOS',
  raid: 'Build the RAID volumes',
  // Whether that erases the disks depends on a setting of the conductor, which Ironic does not show.
  clean: 'Make the node available',
  deploy: 'Deploy the image',
  adopt: 'Adopt the running machine',
  undeploy: 'Undeploy',
  manage: 'Make the node manageable',
  power: 'Switch the power',
  'end maintenance': 'End the maintenance',
  remove: 'Delete the node',
  release: 'Take the stamp off the node',
};
const NEEDS_PERMIT: readonly Change['do'][] = [
  'verify',
  'inspect',
  'bios',
  'raid',
  'clean',
  'deploy',
  'adopt',
  'undeploy',
];

/** Gives false if nothing was sent, because the node had changed since the decision. */
export async function changeNode(host: HostContext, change: Change): Promise<boolean> {
  const { data } = host;
  const { node } = data;
  const summary = SUMMARIES[change.do];
  markActive(host);
  if (NEEDS_PERMIT.includes(change.do)) await acquirePermit(host);
  else if (change.do === 'power') await releasePermit(host);
  // After the wait for a turn, which can be long.
  await requireNoObstacle(host, change);
  if (change.do === 'deploy') change = { ...change, addresses: await connect(host) };
  await host.waitWhilePaused(summary);

  const request = { ...hostRequestOf(host), spec: host.spec, uuid: node?.uuid, enrolledAt: node?.createdAt };
  data.sentImage = imageFingerprint(host.spec);
  let result: NodeObservation & { changed: boolean };
  try {
    if (change.do === 'enroll') result = await activities(summary).enrollHost(request, change.marks);
    else result = await activities(summary).changeNode(request, recordPendingChange(host, change), node?.seen);
  } catch (error) {
    const cause = causeOf(error);
    // After an outage the request may still arrive, and no other host could have used the permit anyway.
    if (cause.reason !== 'CloudUnavailable' && cause.reason !== 'WorkerLost') await releasePermit(host);
    data.ironicWork = undefined;
    throw new CallFailed(cause);
  }
  host.retries.clearFailedCall();
  if (result.changed) {
    host.progress.addEvent(`${summary}: ${describeResult(change, result.node)}.`);
    if (mayLoseDisks(change) && change.do !== 'undeploy') data.deployed = undefined;
    if (change.do === 'enroll' || change.do === 'configure') data.staleSecrets = false;
  } else if (change.do === 'power' && !result.node?.switchingPower && patchedInFormat2('judge-only-sent-power')) {
    // Nothing was sent, so nothing has failed. A false failure would cost the next try its soft shutdown.
    data.ironicWork = undefined;
  } else if ('wanted' in change && !result.node?.moving && result.node?.stateSince === node?.stateSince) {
    data.ironicWork = undefined;
  }
  recordObservation(host, result);
  return result.changed;
}

/** Waits until Ironic has finished with the node. After `stepTimeout` it shows that, and the wait goes on. */
export async function waitForIronic(host: HostContext, node: NodeView): Promise<void> {
  const { sinceMs } = (host.data.ironicWork ??= { sinceMs: Date.now() });
  const deadlineMs = sinceMs + host.policy.stepTimeoutMs;
  // After an outage the first successful read returns at once, so that the status stops showing the outage.
  const untilMs = (): number => (host.retries.failedCall ? 0 : deadlineMs);
  markActive(host);
  const observation = await host.call(
    `Wait for Ironic: ${node.switchingPower ? 'power' : node.state}`,
    (activities) => activities.awaitNode({ ...hostRequestOf(host), uuid: node.uuid }, node.state, sinceMs, untilMs()),
    'cancellable',
  );
  recordObservation(host, observation);
  const now = observation.node;
  if (Date.now() < deadlineMs || !now || !(now.moving || now.switchingPower || now.lockedBy)) return;
  await releasePermit(host);
  throw new CallFailed(overdue(now, Date.now() - sinceMs));
}

/** For a node that Ironic has finished with. */
export function failIfLastChangeFailed({ data, intent, spec }: HostContext, node: NodeView): void {
  const { ironicWork } = data;
  data.ironicWork = undefined;
  // Once the host is to be deleted, only the undeploy matters.
  if (!ironicWork || (intent.ending && ironicWork.action?.do !== 'undeploy')) return;
  const failure = failureOf(spec, node, ironicWork.action);
  if (failure) throw new AttemptFailed(failure);
}

function markActive({ data, progress }: HostContext): void {
  data.idle = false;
  progress.clearProblem('NodeInMaintenance');
  progress.setPhase('Provisioning');
}

/** Records the change before it is sent, as its outcome must be judged even if the answer is lost. Gives what to send. */
function recordPendingChange({ data, retries }: HostContext, change: NodeChange): NodeChange {
  // If the undeploy does not happen, the next read shows the node as active and restores `deployed`.
  if (mayLoseDisks(change) && change.do === 'undeploy') data.deployed = undefined;
  // A running system is asked to shut down before its power is cut.
  const gently = change.do === 'power' && !change.on && data.node?.state === 'active' && !retries.failures.PowerFailed;
  const action = gently ? { ...change, gently } : change;
  if (NEEDS_PERMIT.includes(change.do) || change.do === 'power') data.ironicWork = { action, sinceMs: Date.now() };
  return action;
}

function describeResult(change: Change, node: NodeView | undefined): string {
  if (change.do === 'power') return change.on ? 'on' : 'off';
  if (!node) return 'done';
  return `node ${node.uuid} is in state "${node.state}"${node.adoptOnly ? ', and marked never to be erased' : ''}`;
}
