export type {
  AttemptInfo,
  Health,
  LeaveInfo,
  LifecycleRegistry,
  Machine,
  NotYet,
  PlannedMachine,
  Registry,
  RegistryOptions,
} from '../activities/index.js';
export { StartupError } from '../common/startup-error.js';
export type { LeaveReason } from '../model/template.js';
export type { LifecycleWorkerOptions, WorkerOptions } from './options.js';
export { startWorker, type RunningWorker } from './start-worker.js';
