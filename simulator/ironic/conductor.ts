import type { Cloud, JobRunner } from '../cloud.js';
import { timestamp } from '../formats.js';
import { refuse } from '../http/errors.js';
import { where } from '../state.js';
import { blameCleaning } from './cleaning.js';
import { sendPower, type PowerRequest } from './power.js';
import { CONDUCTOR, updateNode, type BaremetalNode, type Cleaning } from './records.js';
import { failureOf } from './step-failure.js';
import { askedDelayMs, STEPS, type Step } from './steps.js';

/** How many operations the conductor can run at once. */
const WORKERS = 200;

interface Transition {
  verb: string;
  from: string[];
  /** The state that the node is in while the conductor works. Without `via`, the transition is immediate. */
  via?: string;
  to: string;
}

const TRANSITIONS: Transition[] = [
  { verb: 'manage', from: ['enroll'], via: 'verifying', to: 'manageable' },
  { verb: 'manage', from: ['available', 'clean failed', 'inspect failed', 'adopt failed'], to: 'manageable' },
  { verb: 'inspect', from: ['manageable', 'inspect failed'], via: 'inspecting', to: 'manageable' },
  { verb: 'clean', from: ['manageable'], via: 'cleaning', to: 'manageable' },
  { verb: 'provide', from: ['manageable'], via: 'cleaning', to: 'available' },
  { verb: 'adopt', from: ['manageable', 'adopt failed'], via: 'adopting', to: 'active' },
  { verb: 'active', from: ['available', 'deploy failed'], via: 'deploying', to: 'active' },
  { verb: 'rebuild', from: ['active', 'deploy failed', 'error'], via: 'deploying', to: 'active' },
  { verb: 'deleted', from: ['active', 'deploy failed', 'error'], via: 'deleting', to: 'available' },
];

export function transitionFor(node: BaremetalNode, verb: string): Transition | undefined {
  return TRANSITIONS.find((transition) => transition.verb === verb && transition.from.includes(node.provision_state));
}

function enter(cloud: Cloud, node: BaremetalNode, state: string, target: string | null): void {
  const provision_updated_at = timestamp(cloud.now, '+00:00');
  updateNode(cloud, node, { provision_state: state, target_provision_state: target, provision_updated_at });
}

function lockForStep(cloud: Cloud, node: BaremetalNode, waitMs = 0): void {
  node.reservation = CONDUCTOR;
  cloud.schedule('step-node', node.uuid, cloud.timing.ironicStepMs + askedDelayMs(node) + waitMs);
}

function requireWorker(cloud: Cloud, node: BaremetalNode): void {
  if (where(cloud.state.nodes, ({ reservation }) => reservation !== null).length < WORKERS) return;
  updateNode(cloud, node, { last_error: 'No free conductor workers available' });
  refuse(503, 'Requested action cannot be performed due to lack of free conductor workers.');
}

export function beginTransition(cloud: Cloud, node: BaremetalNode, { via, to }: Transition, cleaning?: Cleaning): void {
  // An immediate transition does not clear `last_error`.
  if (!via) return enter(cloud, node, to, null);
  requireWorker(cloud, node);
  node.last_error = null;
  node.internal.cleaning = cleaning;
  enter(cloud, node, via, to);
  lockForStep(cloud, node);
}

export function beginPowerChange(cloud: Cloud, node: BaremetalNode, request: PowerRequest): void {
  requireWorker(cloud, node);
  updateNode(cloud, node, { target_power_state: request.outcome, last_error: null });
  const { error, waitMs } = sendPower(cloud.state, node, request);
  node.internal.powerError = error;
  lockForStep(cloud, node, waitMs);
}

function finishPowerChange(cloud: Cloud, node: BaremetalNode, target: string): void {
  const { powerError } = node.internal;
  updateNode(cloud, node, {
    ...(powerError ? { last_error: powerError } : { power_state: target }),
    target_power_state: null,
  });
}

function failStep(cloud: Cloud, node: BaremetalNode, { failsTo }: Step, error: string): void {
  // Only the "… failed" states keep the node's target state.
  enter(cloud, node, failsTo, failsTo.endsWith('failed') ? node.target_provision_state : null);
  updateNode(cloud, node, { last_error: error, clean_step: {} });
}

function goOn(cloud: Cloud, node: BaremetalNode, next: string): void {
  node.power_state ??= 'power off';
  if (!['cleaning', 'clean wait'].includes(next)) {
    node.clean_step = {};
    return enter(cloud, node, next, null);
  }
  enter(cloud, node, next, node.target_provision_state);
  if (next === 'cleaning') lockForStep(cloud, node);
  // The node is unlocked until its agent calls back.
  else if (!node.driver_info.lab_no_agent) cloud.schedule('step-node', node.uuid, cloud.timing.ironicStepMs);
}

function finishStep(cloud: Cloud, node: BaremetalNode): void {
  node.reservation = null;
  if (node.target_power_state) return finishPowerChange(cloud, node, node.target_power_state);
  const { provision_state: state, target_provision_state: target } = node;
  if (state === 'clean wait') return goOn(cloud, node, 'cleaning');
  const step = STEPS[state];
  if (!step || !target) return;
  const error = failureOf(() => goOn(cloud, node, step.run(cloud, node) ?? target));
  if (error) failStep(cloud, node, step, error);
}

/** Fails every operation in progress, as a conductor does when it restarts after a crash. */
export function failWorkInFlight(cloud: Cloud): void {
  for (const node of where(cloud.state.nodes, ({ reservation }) => reservation !== null)) {
    cloud.cancel(node.uuid);
    updateNode(cloud, node, { reservation: null, target_power_state: null });
    const step = STEPS[node.provision_state];
    const error = `The ${node.provision_state} state can't be resumed by conductor ${CONDUCTOR}. Moving to fail state.`;
    if (node.provision_state === 'cleaning') blameCleaning(node, error);
    if (step) failStep(cloud, node, step, error);
    else node.last_error = 'Pending power operation was aborted due to conductor restart';
  }
}

export const nodeJobs = {
  'step-node': {
    run(cloud, uuid) {
      const node = cloud.state.nodes.get(uuid);
      if (node) finishStep(cloud, node);
    },
  },
} satisfies Record<string, JobRunner>;
