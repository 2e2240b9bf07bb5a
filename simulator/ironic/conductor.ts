import type { Cloud, JobRunner } from '../cloud.js';
import { timestamp } from '../formats.js';
import { refuse } from '../http/errors.js';
import { where } from '../state.js';
import { CONDUCTOR, type BaremetalNode } from './records.js';

/** How many operations the conductor can run at once. */
const WORKERS = 200;

interface Step {
  /** The value of `driver_info.lab_fail` that makes this step fail. */
  name: string;
  failsTo: string;
  errorPrefix(uuid: string): string;
}

/** The conductor's steps, keyed by the state that a node is in while the step runs. */
const STEPS: Record<string, Step> = {
  verifying: {
    name: 'verify',
    failsTo: 'enroll',
    errorPrefix: (uuid) => `Failed to get power state for node ${uuid}. Error`,
  },
  cleaning: { name: 'clean', failsTo: 'clean failed', errorPrefix: (uuid) => `Node ${uuid} failed step erase_devices` },
  deploying: { name: 'deploy', failsTo: 'deploy failed', errorPrefix: () => 'Deploy step deploy.deploy failed' },
  adopting: {
    name: 'adopt',
    failsTo: 'adopt failed',
    errorPrefix: (uuid) => `Error while attempting to adopt node ${uuid}`,
  },
  deleting: { name: 'delete', failsTo: 'error', errorPrefix: () => 'Failed to tear down. Error' },
  inspecting: { name: 'inspect', failsTo: 'inspect failed', errorPrefix: () => 'Failed to inspect hardware. Reason' },
};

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

export function updateNode(cloud: Cloud, node: BaremetalNode, fields: Partial<BaremetalNode>): void {
  Object.assign(node, fields, { updated_at: timestamp(cloud.now, '+00:00') });
}

function enter(cloud: Cloud, node: BaremetalNode, state: string, target: string | null): void {
  const provision_updated_at = timestamp(cloud.now, '+00:00');
  updateNode(cloud, node, { provision_state: state, target_provision_state: target, provision_updated_at });
}

function lockForStep(cloud: Cloud, node: BaremetalNode): void {
  const delayMs = skipsCleaning(node) ? 0 : Number(node.driver_info.lab_delay) * 1000 || 0;
  node.reservation = CONDUCTOR;
  cloud.schedule('step-node', node.uuid, cloud.timing.ironicStepMs + delayMs);
}

function skipsCleaning(node: BaremetalNode): boolean {
  return (
    node.provision_state === 'cleaning' && node.target_provision_state === 'available' && node.automated_clean === false
  );
}

function requireWorker(cloud: Cloud, node: BaremetalNode): void {
  if (where(cloud.state.nodes, ({ reservation }) => reservation !== null).length < WORKERS) return;
  updateNode(cloud, node, { last_error: 'No free conductor workers available' });
  refuse(503, 'Requested action cannot be performed due to lack of free conductor workers.');
}

export function beginTransition(cloud: Cloud, node: BaremetalNode, { via, to }: Transition): void {
  // An immediate transition does not clear `last_error`.
  if (!via) return enter(cloud, node, to, null);
  requireWorker(cloud, node);
  node.last_error = null;
  enter(cloud, node, via, to);
  lockForStep(cloud, node);
}

export function beginPowerChange(cloud: Cloud, node: BaremetalNode, target: string): void {
  requireWorker(cloud, node);
  updateNode(cloud, node, { target_power_state: target, last_error: null });
  lockForStep(cloud, node);
}

function finishPowerChange(cloud: Cloud, node: BaremetalNode, target: string): void {
  const outcome =
    node.driver_info.lab_fail === 'power'
      ? { last_error: `Failed to change power state to '${target}' by '${target}'. Error: lab_fail=power` }
      : { power_state: target };
  updateNode(cloud, node, { ...outcome, target_power_state: null });
}

function failStep(cloud: Cloud, node: BaremetalNode, { failsTo }: Step, error: string): void {
  // Only the "… failed" states keep the node's target state.
  enter(cloud, node, failsTo, failsTo.endsWith('failed') ? node.target_provision_state : null);
  node.last_error = error;
  if (failsTo === 'clean failed')
    updateNode(cloud, node, { maintenance: true, maintenance_reason: error, fault: 'clean failure' });
}

function finishStep(cloud: Cloud, node: BaremetalNode): void {
  node.reservation = null;
  if (node.target_power_state) return finishPowerChange(cloud, node, node.target_power_state);
  const { provision_state: state, target_provision_state: target } = node;
  const step = STEPS[state];
  if (!step || !target) return;
  // Ironic clears the instance fields even when the tear-down fails.
  if (state === 'deleting') updateNode(cloud, node, { instance_uuid: null, instance_info: {} });
  if (node.driver_info.lab_fail === step.name && !skipsCleaning(node)) {
    return failStep(cloud, node, step, `${step.errorPrefix(node.uuid)}: lab_fail=${step.name}`);
  }
  node.power_state ??= 'power off';
  if (state === 'inspecting') node.inspection_finished_at = timestamp(cloud.now, '+00:00');
  if (state !== 'deleting') return enter(cloud, node, target, null);
  enter(cloud, node, 'cleaning', target);
  lockForStep(cloud, node);
}

/** Fails every operation in progress, as a conductor does when it restarts after a crash. */
export function failWorkInFlight(cloud: Cloud): void {
  for (const node of where(cloud.state.nodes, ({ reservation }) => reservation !== null)) {
    cloud.cancel(node.uuid);
    updateNode(cloud, node, { reservation: null, target_power_state: null });
    const step = STEPS[node.provision_state];
    const error = `The ${node.provision_state} state can't be resumed by conductor ${CONDUCTOR}. Moving to fail state.`;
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
