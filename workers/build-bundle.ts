/** The last part of the build. A worker that had to bundle the workflows itself would take seconds longer to start. */
import { rename, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { BUNDLE_PATH } from './task-queues.js';

const inWorkflows = (file: string): string => fileURLToPath(new URL(`../workflows/${file}`, import.meta.url));
const [workflowsPath, interceptors] = [inWorkflows('index.js'), inWorkflows('interceptors.js')];

const { code } = await bundleWorkflowCode({
  workflowsPath,
  workflowInterceptorModules: [interceptors],
  // Loaded once and shared by all runs, so no module may keep a run's state. Otherwise each run loads them all again.
  preloadModules: [workflowsPath, interceptors],
  logger: new DefaultLogger('WARN'),
});

// Replaced atomically, as a worker may be starting from this folder.
const draft = `${BUNDLE_PATH}.${process.pid}`;
await writeFile(draft, code);
await rename(draft, BUNDLE_PATH);
