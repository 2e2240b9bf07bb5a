/** What the conductor does while a node is in each of its busy states. */
import type { Cloud } from '../cloud.js';
import { timestamp } from '../formats.js';
import { cacheBios } from './bios.js';
import { continueCleaning, ERASE } from './cleaning.js';
import { usesRedfish } from './drivers.js';
import { forgetVif, prepareDeployNetwork, unbindVif, vifsOf } from './flat-network.js';
import type { BaremetalNode } from './records.js';
import { inspectMachine, verifyMachine } from './redfish.js';
import { fail, failIfAsked, failingAs } from './step-failure.js';
import { whyInvalid } from './validation.js';

export interface Step {
  failsTo: string;
  /** Gives the state to go on to, if that is not the node's target. Throws a `StepFailure`. */
  run(cloud: Cloud, node: BaremetalNode): string | void;
}

function skipsCleaning(node: BaremetalNode): boolean {
  return node.target_provision_state === 'available' && node.automated_clean === false;
}

function verify(cloud: Cloud, node: BaremetalNode): void {
  const invalid = whyInvalid(node, 'power');
  if (invalid) fail(`Failed to validate power driver interface for node ${node.uuid}. Error: ${invalid}`);
  failingAs(`Failed to get power state for node ${node.uuid}. Error`, () =>
    usesRedfish(node, 'power') ? verifyMachine(cloud.state, node) : failIfAsked(node, 'verify'),
  );
  cacheBios(cloud, node);
}

function inspect(cloud: Cloud, node: BaremetalNode): void {
  failingAs('Failed to inspect hardware. Reason', () =>
    usesRedfish(node, 'inspect') ? inspectMachine(cloud, node) : failIfAsked(node, 'inspect'),
  );
  node.inspection_finished_at = timestamp(cloud.now, '+00:00');
}

function clean(cloud: Cloud, node: BaremetalNode): string | undefined {
  // A skipped cleaning makes even a retired node available.
  if (skipsCleaning(node)) return undefined;
  if (continueCleaning(cloud, node) === 'rebooting') return 'clean wait';
  return node.retired ? 'manageable' : undefined;
}

function deploy({ state }: Cloud, node: BaremetalNode): void {
  failingAs('Failed to prepare to deploy', () => prepareDeployNetwork(state, node));
  failingAs('Deploy step deploy.deploy failed', () => failIfAsked(node, 'deploy'));
}

function tearDown({ state }: Cloud, node: BaremetalNode): string {
  // Ironic clears the instance fields and the VIFs even when the tear-down fails.
  const vifs = vifsOf(state, node);
  Object.assign(node, { instance_uuid: null, instance_info: {} });
  for (const vif of vifs) forgetVif(vif);
  failingAs('Failed to tear down. Error', () => failIfAsked(node, 'delete'));
  for (const vif of vifs) unbindVif(state, vif);
  return 'cleaning';
}

export const STEPS: Record<string, Step> = {
  verifying: { failsTo: 'enroll', run: verify },
  inspecting: { failsTo: 'inspect failed', run: inspect },
  cleaning: { failsTo: 'clean failed', run: clean },
  deploying: { failsTo: 'deploy failed', run: deploy },
  adopting: {
    failsTo: 'adopt failed',
    run: (_, node) => failingAs(`Error while attempting to adopt node ${node.uuid}`, () => failIfAsked(node, 'adopt')),
  },
  deleting: { failsTo: 'error', run: tearDown },
};

/** `driver_info.lab_delay` slows only what is fake in the lab, which Redfish's own operations are not. */
export function askedDelayMs(node: BaremetalNode): number {
  return isFake(node) ? Number(node.driver_info.lab_delay) * 1000 || 0 : 0;
}

function isFake(node: BaremetalNode): boolean {
  const { provision_state: state, target_power_state, internal } = node;
  if (target_power_state || state === 'verifying') return !usesRedfish(node, 'power');
  if (state === 'inspecting') return !usesRedfish(node, 'inspect');
  if (state !== 'cleaning') return true;
  return !skipsCleaning(node) && (internal.cleaning?.steps ?? [ERASE]).some(({ step }) => step === ERASE.step);
}
