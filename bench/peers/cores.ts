// Which cores the lab and the contenders run on. Programs that this process starts inherit its cores.
import { cpus } from 'node:os';
import { LAB_SCRIPT } from '../../test/support/cloud-target.js';
import { run } from '../programs.js';

/** `separate` stands for a cloud on another machine: a contender's CPU then takes nothing from the cloud. */
export type Cores = 'separate' | 'shared';

const [LAB_CORE, CONTENDER_CORE] = [0, 1];

export async function assignCores(cores: Cores): Promise<void> {
  const both = `${LAB_CORE},${CONTENDER_CORE}`;
  const [lab, own] = cores === 'shared' ? [both, both] : [`${LAB_CORE}`, `${CONTENDER_CORE}`];
  await run(LAB_SCRIPT, ['pin', lab]);
  await run('taskset', ['--all-tasks', '--pid', '--cpu-list', own, `${process.pid}`]);
}

/** Leaves the lab free to use every core, as it was. */
export async function releaseCores(): Promise<void> {
  await run(LAB_SCRIPT, ['pin', `0-${cpus().length - 1}`]);
}

/** How long the lab's core has been busy, in all. */
export function labBusySeconds(): number {
  const { user, nice, sys, irq } = cpus()[LAB_CORE]!.times;
  return (user + nice + sys + irq) / 1000;
}
