/** The last part of the build. A worker that had to bundle the workflows itself would take seconds longer to start. */
import { rename, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { BUNDLE_PATH } from './task-queues.js';

const { code } = await bundleWorkflowCode({
  workflowsPath: fileURLToPath(new URL('../workflows/index.js', import.meta.url)),
  workflowInterceptorModules: [fileURLToPath(new URL('../workflows/interceptors.js', import.meta.url))],
  logger: new DefaultLogger('WARN'),
});

// Replaced atomically, as a worker may be starting from this folder.
const draft = `${BUNDLE_PATH}.${process.pid}`;
await writeFile(draft, code);
await rename(draft, BUNDLE_PATH);
