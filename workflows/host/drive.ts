// Reads the node, takes the next step, and reads again, until there is no step left.
import type { HostRequest } from '../../activities/index.js';
import type { Cause } from '../../model/reasons.js';
import { imageFingerprint, type NodeChange, type NodeObservation, type NodeView } from '../../protocol/host.js';
import { AttemptFailed, causeOf, Interrupted } from '../lifecycle/failures.js';
import { patchedInFormat2 } from '../patches.js';
import { steps } from '../steps.js';
import { failureOf, overdue } from './causes.js';
import type { Situation, Step } from './decide.js';
import { distrustOutdatedConsent } from './newer-node.js';
import { giveBackSlot, takeSlot } from './slot.js';
import type { HostRun } from './state.js';

type Change = Exclude<Step, { do: 'wait' | 'done' | 'stop' }>;

const SUMMARIES: Record<Change['do'], string> = {
  enroll: 'Enroll the node',
  configure: "Set the node's details",
  verify: 'Verify the BMC',
  inspect: 'Inspect the hardware',
  clean: 'Clean the disks',
  deploy: 'Deploy the image',
  adopt: 'Adopt the running machine',
  undeploy: 'Undeploy',
  manage: 'Make the node manageable',
  power: 'Switch the power',
  'end maintenance': 'End the maintenance',
  remove: 'Delete the node',
  release: 'Take the stamp off the node',
};
const NEEDS_SLOT: readonly Change['do'][] = ['verify', 'inspect', 'clean', 'deploy', 'adopt', 'undeploy'];

/** Gives the reason why it had to stop short, if it had to. It holds no slot once it has returned or failed. */
export async function drive(run: HostRun, decide: (situation: Situation) => Step): Promise<Cause | undefined> {
  try {
    const pausedWithSlot = (): boolean => run.state.paused && run.state.hold !== undefined;
    const cause = await run.unless(pausedWithSlot, () => takeSteps(run, decide));
    await giveBackSlot(run);
    return cause;
  } catch (error) {
    if (error instanceof AttemptFailed || error instanceof Interrupted) await giveBackSlot(run);
    throw error;
  }
}

async function takeSteps(run: HostRun, decide: (situation: Situation) => Step): Promise<Cause | undefined> {
  const { data, state } = run;
  await read(run);
  for (;;) {
    if (data.spared && state.ending === 'delete') return undefined;
    const { node, deployed, staleSecrets, awaited } = data;
    const step = decide({ spec: run.spec, consent: state.consent, node, deployed, staleSecrets });
    if (node && state.ending !== 'keep') {
      // Ironic may name the new state a moment before it has written the error and let go of the lock.
      if (step.do === 'wait' || (awaited && node.lockedBy)) {
        await awaitIronic(run, node);
        continue;
      }
      judgeOutcome(run, node);
    }
    if (step.do === 'stop') return step.cause;
    if (step.do === 'done' || step.do === 'wait') return undefined;
    if ((await change(run, step)) && (step.do === 'remove' || step.do === 'release')) return undefined;
  }
}

function requestOf({ pin, spec, state, data }: HostRun): HostRequest {
  // User data can be long, and only a deploy needs it.
  const host = { ...spec, userData: typeof spec.userData === 'object' ? spec.userData : undefined };
  return { pin, spec: host, uuid: data.uuid, adopt: state.consent.adopt };
}

async function read(run: HostRun): Promise<void> {
  record(run, await run.call('Read the node', (steps) => steps.readHost(requestOf(run))));
}

function record(run: HostRun, { node, conflict, sameMachine }: NodeObservation): void {
  const { data } = run;
  if (data.node?.stamped && !node && !run.state.ending) run.note(`Ironic no longer has node ${data.node.uuid}.`);
  distrustOutdatedConsent(run, node);
  data.node = node;
  // The outcome of work on another's node is not ours to judge, but the wait for it has a deadline all the same.
  if (!node?.stamped && !node?.moving && !node?.switchingPower) data.awaited = undefined;
  if (node?.stamped) data.uuid = node.uuid;

  const runs = node?.state === 'active' || node?.adoptOnly;
  if (node?.stamped && runs) data.deployed = { image: node.image };
  else if (node && (!data.deployed || data.deployed.foreign)) {
    data.deployed = runs && (sameMachine || !conflict) ? { image: node.image, foreign: true } : undefined;
  }
  if (conflict && !run.state.ending) throw new AttemptFailed(conflict);
}

async function awaitIronic(run: HostRun, node: NodeView): Promise<void> {
  const { sinceMs } = (run.data.awaited ??= { sinceMs: Date.now() });
  const deadlineMs = sinceMs + run.policy.stepTimeoutMs;
  bestir(run);
  const sighting = await run.watch(`Wait for Ironic: ${node.switchingPower ? 'power' : node.state}`, (steps) =>
    // After an outage the first good read returns at once, so that the problem is taken down.
    steps.awaitNode({ ...requestOf(run), uuid: node.uuid }, node.state, sinceMs, run.obstacle ? 0 : deadlineMs),
  );
  record(run, sighting);
  const now = sighting.node;
  if (Date.now() < deadlineMs || !now || !(now.moving || now.switchingPower || now.lockedBy)) return;
  await giveBackSlot(run);
  await run.overcome(overdue(now, Date.now() - sinceMs));
}

function judgeOutcome({ data, state }: HostRun, node: NodeView): void {
  const { awaited } = data;
  data.awaited = undefined;
  // Once it is to be deleted, only the undeploy matters.
  if (!awaited || (state.ending && awaited.action?.do !== 'undeploy')) return;
  const failure = failureOf(node, awaited.action);
  if (failure) throw new AttemptFailed(failure);
}

function bestir(run: HostRun): void {
  run.data.resting = false;
  run.withdraw('NodeInMaintenance');
  run.show('Provisioning');
}

/** False if it may not have been made. The node has then been read again, as the step may no longer be the right one. */
async function change(run: HostRun, step: Change): Promise<boolean> {
  const { data } = run;
  const { node } = data;
  const summary = SUMMARIES[step.do];
  bestir(run);
  if (NEEDS_SLOT.includes(step.do)) await takeSlot(run);
  else if (step.do === 'power') await giveBackSlot(run);
  await run.checkpoint(summary);

  const request = { ...requestOf(run), spec: run.spec, uuid: node?.uuid, enrolledAt: node?.createdAt };
  data.sentImage = imageFingerprint(run.spec);
  let sighting: NodeObservation & { changed: boolean };
  try {
    if (step.do === 'enroll') sighting = await steps(summary).enrollHost(request, step.marks);
    else sighting = await steps(summary).changeNode(request, begin(run, step), node?.seen);
  } catch (error) {
    const cause = causeOf(error);
    // After an outage the request may still arrive, and no other host could have used the slot anyway.
    if (cause.reason !== 'CloudUnavailable' && cause.reason !== 'WorkerLost') await giveBackSlot(run);
    data.awaited = undefined;
    await run.overcome(cause);
    const { obstacle } = run;
    await read(run);
    run.obstacle = obstacle;
    return false;
  }
  run.obstacle = undefined;
  if (sighting.changed) {
    run.note(`${summary}: ${describeResult(step, sighting.node)}.`);
    if (step.abandons && step.do !== 'undeploy') data.deployed = undefined;
    if (step.do === 'enroll' || step.do === 'configure') data.staleSecrets = false;
  } else if (step.do === 'power' && !sighting.node?.switchingPower && patchedInFormat2('judge-only-sent-power')) {
    // Nothing was sent, so nothing has failed. A false failure would cost the next try its soft shutdown.
    data.awaited = undefined;
  }
  record(run, sighting);
  return sighting.changed;
}

/** Records what is about to be asked for, as its outcome must be judged even if the answer is lost. */
function begin(run: HostRun, step: NodeChange & Pick<Change, 'abandons'>): NodeChange {
  const { data, state } = run;
  // A read that still shows it deployed brings this back.
  if (step.abandons && step.do === 'undeploy') data.deployed = undefined;
  // A running system is asked to shut down before its power is cut.
  const gently = step.do === 'power' && !step.on && data.node?.state === 'active' && !state.failures.PowerFailed;
  const action = gently ? { ...step, gently } : step;
  if (NEEDS_SLOT.includes(step.do) || step.do === 'power') data.awaited = { action, sinceMs: Date.now() };
  return action;
}

function describeResult(step: Change, node: NodeView | undefined): string {
  if (step.do === 'power') return step.on ? 'on' : 'off';
  if (!node) return 'done';
  return `node ${node.uuid} is in state "${node.state}"${node.adoptOnly ? ', and marked never to be erased' : ''}`;
}
