export type { ServiceName } from './services.js';
export type { IronicAuth } from './ironic/access.js';
export { startSimulator, type Simulator, type SimulatorOptions, type SimulatorStats } from './simulator.js';
export type { ServerHooks, SimulatedServer } from './nova/watch.js';
