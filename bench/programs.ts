import { spawn } from 'node:child_process';
import { eventually } from '../test/support/eventually.js';

export interface Outcome {
  ok: boolean;
  /** The end of what it printed. */
  output: string;
}

export interface Program {
  finished: Promise<Outcome>;
  /** Signals its whole process group, and returns once the program has ended. */
  kill(signal: NodeJS.Signals): Promise<void>;
}

export interface LaunchOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
}

const KEPT_OUTPUT_CHARS = 4000;

/** The caller's own settings must not lead a contender to another cloud or Temporal, or change how it works. */
const FOREIGN_SETTING = /^(OS_|TEMPORAL_|TF_)/;
const INHERITED_ENV = Object.fromEntries(Object.entries(process.env).filter(([name]) => !FOREIGN_SETTING.test(name)));

const liveGroups = new Set<number>();

/** Starts a program in a process group of its own, so that a kill takes its plugins and helpers too. */
export function launch(command: string, args: string[], { cwd, env }: LaunchOptions = {}): Program {
  const child = spawn(command, args, {
    cwd,
    env: { ...INHERITED_ENV, no_proxy: '127.0.0.1', NO_PROXY: '127.0.0.1', ...env },
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const group = child.pid;
  if (group) liveGroups.add(group);

  let output = '';
  const keep = (chunk: Buffer | Error): void => void (output = (output + String(chunk)).slice(-KEPT_OUTPUT_CHARS));
  child.stdout.on('data', keep);
  child.stderr.on('data', keep);
  child.on('error', keep);
  const finished = new Promise<Outcome>((resolve) => {
    child.on('close', (code) => {
      if (group) liveGroups.delete(group);
      resolve({ ok: code === 0, output });
    });
  });

  return {
    finished,
    async kill(signal) {
      if (!group) return;
      signalGroup(group, signal);
      await eventually(() => !liveGroups.has(group)).catch(() => {
        throw new Error(`${command} or a process that it started outlived ${signal}`);
      });
    },
  };
}

/** Gives what it printed, and throws if it fails. */
export async function run(command: string, args: string[], options?: LaunchOptions): Promise<string> {
  const { ok, output } = await launch(command, args, options).finished;
  if (!ok) throw new Error(`${[command, ...args].join(' ')} failed:\n${output}`);
  return output.trim();
}

/** Ctrl-C doesn't reach other process groups by itself. */
export function killAllPrograms(): void {
  for (const group of liveGroups) signalGroup(group, 'SIGKILL');
}

function signalGroup(group: number, signal: NodeJS.Signals): void {
  try {
    if (liveGroups.has(group)) process.kill(-group, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}
