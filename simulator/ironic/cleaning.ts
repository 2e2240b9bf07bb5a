/** The steps of a cleaning: the ones that a client names, or else the erasing of the disks. */
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Cloud } from '../cloud.js';
import { biosComplaint, cacheBios, sendBios } from './bios.js';
import { usesRedfish } from './drivers.js';
import { prepareCleaningNetwork } from './flat-network.js';
import { FACTORY_BIOS, type BiosValues } from './machines.js';
import { pythonRepr } from './python.js';
import { createVolumes, deleteVolumes } from './raid.js';
import type { BaremetalNode, Cleaning, CleanStep } from './records.js';
import { fail, failIfAsked, failingAs, failureOf } from './step-failure.js';

interface Runner {
  run(cloud: Cloud, node: BaremetalNode, step: CleanStep): void;
  /** Only for a step that reboots the machine. Runs once the agent has called back, and may give a complaint. */
  resume?(cloud: Cloud, node: BaremetalNode, step: CleanStep): string | undefined;
}

export const ERASE: CleanStep = { interface: 'deploy', step: 'erase_devices' };

const biosSettings = z.array(z.object({ name: z.string(), value: z.union([z.string(), z.number()]) }));

function biosValues({ args }: CleanStep): BiosValues {
  const settings = biosSettings.safeParse(args?.settings).data ?? fail('each setting needs a name and a value');
  return Object.fromEntries(settings.map(({ name, value }) => [name, value]));
}

const RUNNERS: Record<string, Runner> = {
  'deploy.erase_devices': { run: (_, node) => failIfAsked(node, 'clean') },
  'bios.apply_configuration': {
    run: ({ state }, node, step) => sendBios(state, node, biosValues(step)),
    resume: ({ state }, node, step) => biosComplaint(state, node, biosValues(step)),
  },
  'bios.factory_reset': { run: ({ state }, node) => sendBios(state, node, FACTORY_BIOS), resume: () => undefined },
  'raid.delete_configuration': { run: deleteVolumes },
  'raid.create_configuration': { run: createVolumes },
};

function runnerOf(node: BaremetalNode, step: CleanStep): Runner {
  const runner = RUNNERS[`${step.interface}.${step.step}`];
  const isOffered = step.interface === 'deploy' || usesRedfish(node, step.interface);
  return runner && isOffered ? runner : fail(`node does not support this clean step: ${pythonRepr(step)}`);
}

/** A failure here comes before any step, so it does not put the node in maintenance. */
function begin(cloud: Cloud, node: BaremetalNode, { steps, withoutRamdisk }: Cleaning): void {
  cacheBios(cloud, node);
  if (!withoutRamdisk) {
    failingAs(`Failed to prepare node ${node.uuid} for cleaning`, () => prepareCleaningNetwork(cloud.state, node));
  }
  failingAs(`Cannot clean node ${node.uuid}`, () => {
    for (const step of steps) {
      runnerOf(node, step);
      if (step.step === 'apply_configuration' && !step.args?.settings) {
        fail(
          `clean step ${pythonRepr(step)} is missing these required arguments: settings (A list of BIOS settings to be applied)`,
        );
      }
      if (withoutRamdisk) fail(`clean step ${pythonRepr(step)} requires booting a ramdisk`);
    }
  });
}

export function blameCleaning(node: BaremetalNode, error: string): void {
  Object.assign(node, { last_error: error, maintenance: true, fault: 'clean failure' });
  node.maintenance_reason ??= error;
  (node.internal.history ??= []).push({
    uuid: randomUUID(),
    event: error,
    created_at: node.updated_at ?? node.created_at,
  });
}

function inStep(node: BaremetalNode, step: CleanStep, work: () => void): void {
  const failure = failureOf(work);
  if (!failure) return;
  const error = `Node ${node.uuid} failed step ${pythonRepr(step)}: ${failure}`;
  blameCleaning(node, error);
  fail(error);
}

/** Runs the steps that are left, up to the next reboot. */
export function continueCleaning(cloud: Cloud, node: BaremetalNode): 'done' | 'rebooting' {
  const cleaning = (node.internal.cleaning ??= { steps: [ERASE] });
  const { rebootedBy } = cleaning;
  if (!rebootedBy) begin(cloud, node, cleaning);
  else {
    inStep(node, rebootedBy, () => {
      // Ironic records the complaint, and then goes on and ends the cleaning as if all were well.
      const complaint = runnerOf(node, rebootedBy).resume?.(cloud, node, rebootedBy);
      if (complaint) blameCleaning(node, complaint);
    });
    cacheBios(cloud, node);
  }
  for (const [index, step] of cleaning.steps.entries()) {
    const runner = runnerOf(node, step);
    inStep(node, step, () => runner.run(cloud, node, step));
    if (!runner.resume) continue;
    node.clean_step = step;
    node.internal.cleaning = { steps: cleaning.steps.slice(index + 1), rebootedBy: step };
    return 'rebooting';
  }
  return 'done';
}
