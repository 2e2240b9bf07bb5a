// Runs workflow code a task at a time. The SDK has no public way to do that, so this file alone uses its internals.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { bundleWorkflowCode, DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { parseWorkflowCode } from '@temporalio/worker/lib/worker';
import { ReusableVMWorkflowCreator } from '@temporalio/worker/lib/workflow/reusable-vm';
import { globalHandlers } from '@temporalio/worker/lib/workflow/vm-shared';
import type { Recorded } from '../replay/store.js';

const TASK_TIMEOUT_MS = 60_000;

const logger = new DefaultLogger('ERROR', () => {});
Runtime.install({ logger, telemetryOptions: { logging: { filter: 'off', forward: {} } } });

// The SDK takes a stack trace of every promise, which would be half of the running time here.
globalHandlers.install();
globalHandlers.stopPromiseHook();

export interface Replayed {
  options;
  activations;
  completions;
}

export async function bundle(dist: string) {
  const workflowsPath = join(dist, 'workflows', 'index.js');
  // The first release has no interceptors, and its runs share no modules.
  const interceptors = [join(dist, 'workflows', 'interceptors.js')].filter((file) => existsSync(file));
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    workflowInterceptorModules: interceptors,
    preloadModules: interceptors.length > 0 ? [workflowsPath, ...interceptors] : [],
    logger,
  });
  return code;
}

export const sandboxOf = (code: string) =>
  ReusableVMWorkflowCreator.create(parseWorkflowCode(code), TASK_TIMEOUT_MS, new Set());

/** Replays the histories, and gives the tasks that the SDK made of each. */
export async function recordActivations(code: string, histories: Recorded[]) {
  const runs: Replayed[] = [];
  const { prototype } = ReusableVMWorkflowCreator;
  const { createWorkflow } = prototype;
  prototype.createWorkflow = async function (options) {
    const run = { options: { ...options, info: { ...options.info } }, activations: [], completions: [] };
    runs.push(run);
    const workflow = await createWorkflow.call(this, options);
    const activate = workflow.activate.bind(workflow);
    workflow.activate = async (activation) => {
      run.activations.push({ ...activation, jobs: [...activation.jobs] });
      run.completions.push(await activate(activation));
      return run.completions.at(-1);
    };
    return workflow;
  };
  try {
    // In debug mode the workflows run in this thread.
    for await (const { error } of Worker.runReplayHistories({ workflowBundle: { code }, debugMode: true }, histories)) {
      if (error) throw error;
    }
  } finally {
    prototype.createWorkflow = createWorkflow;
  }
  return runs;
}

export const restart = (sandbox: ReusableVMWorkflowCreator, { options }: Replayed) =>
  sandbox.createWorkflow({ ...options, info: { ...options.info, unsafe: { ...options.info.unsafe } } });
