export type { Machine, Registry } from '../activities/index.js';
export { StartupError } from '../common/startup-error.js';
export type { WorkerOptions } from './options.js';
export { startWorker, type RunningWorker } from './start-worker.js';
