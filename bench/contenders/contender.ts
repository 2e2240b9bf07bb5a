import type { TestCloud } from '../../test/support/cloud.js';
import { launch, type LaunchOptions, type Outcome, type Program } from '../programs.js';

/** The same for every contender. Each gets names, and has to look the ids up itself. */
export const WANTED = { cloud: 'test', name: 'bench', image: 'lab-image', flavor: 'tiny', network: 'lab-net' } as const;

export interface Work {
  cloud: TestCloud;
  /** An empty folder for the contender's files and state. */
  folder: string;
  servers: number;
  networked: boolean;
}

export interface Driver {
  /** Ends when the contender says that all servers are ACTIVE, or gives up. May be called again, as a user would. */
  up(): Promise<Outcome>;
  /** Ends when it says that all are gone. */
  down(): Promise<Outcome>;
  /** Kills all of it without warning, then gets ready for another `up`. */
  crash(): Promise<void>;
  close(): Promise<void>;
}

export interface Contender {
  id: string;
  label: string;
  /** Installs what is missing, and says which version will run. */
  install(): Promise<string>;
  /** What a user does once, and so is not on the clock. */
  prepare(work: Work): Promise<Driver>;
}

/** Drives a tool that has one command for up and one for down. */
export function commandDriver(command: string, args: Record<'up' | 'down', string[]>, options: LaunchOptions): Driver {
  let current: Program | undefined;
  const kill = async (): Promise<void> => current?.kill('SIGKILL');
  return {
    up: () => (current = launch(command, args.up, options)).finished,
    down: () => (current = launch(command, args.down, options)).finished,
    crash: kill,
    close: kill,
  };
}
