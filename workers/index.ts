export type { Machine, Registry } from '../activities/index.js';
export type { WorkerOptions } from './options.js';
export { type RunningWorker, startWorker } from './start-worker.js';
export { StartupError } from './startup-error.js';
