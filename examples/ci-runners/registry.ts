// Gives each machine a Gitea runner of its own, and keeps the machine while that runner has a job.
import type { AttemptInfo, LifecycleRegistry, PlannedMachine } from 'openstack-muster/worker';
import type { Gitea } from './gitea.js';

/** Gitea lets runners share a name. With the attempt in it, a name stands for one machine only. */
const runnerName = ({ name }: PlannedMachine, { attempt }: AttemptInfo): string => `${name}.${attempt}`;

export const isRunnerOf = (machineName: string, name: string | undefined): boolean =>
  name?.startsWith(`${machineName}.`) ?? false;

export function giteaRegistry(gitea: Gitea): LifecycleRegistry {
  return {
    checkOptions: async () => void (await gitea.runners()),

    async prepare(machine, _options, info) {
      // A credential cannot be read again, so a repeated call starts over.
      await gitea.removeRunners(runnerName(machine, info));
      return { runner: await gitea.addRunner(runnerName(machine, info)) };
    },

    async register(machine, _options, info) {
      // A runner that is gone has done its job already.
      const runner = (await gitea.runners()).find(({ name }) => name === runnerName(machine, info));
      return runner?.status === 'offline' ? { notYet: `Runner ${runner.name} has not come online.` } : undefined;
    },

    async deregister(machine, _options, info) {
      // Gitea deletes a runner in mid-job without a word, and its `busy` can be false then. So the jobs are asked.
      const job = (await gitea.jobs('in_progress')).find((each) => each.runner_name === runnerName(machine, info));
      if (job) return { notYet: `Job ${job.id} is still running.` };
      return gitea.removeRunners(runnerName(machine, info));
    },

    withdraw: (machine, _options, info) => gitea.removeRunners(runnerName(machine, info)),
  };
}
