import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { killWithParent } from '../../dev-server/kill-with-parent.js';
import { eventually } from './eventually.js';
import { closeAfterTest } from './muster-hooks.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const DIST = resolve(process.env.MUSTER_DIST || ROOT, 'dist');
export const CLI = join(DIST, 'cli', 'main.js');

export type Env = Record<string, string | undefined>;
export interface RunOptions {
  input?: string;
  env?: Env;
  cwd?: string;
  /** The folder with the `dist/` to run `muster` from. Default: the one under test. */
  build?: string;
}

/** The developer's own Temporal and clouds must stay out of reach of the tests. */
export function cleanEnv(): Env {
  const isTheirs = (name: string) => /^(OS_|TEMPORAL_|MUSTER_(?!TEMPORAL_BIN)|FORCE_COLOR)/.test(name);
  const kept = Object.entries(process.env).filter(([name]) => !isTheirs(name));
  return { ...Object.fromEntries(kept), TEMPORAL_CONFIG_FILE: join(ROOT, 'test', 'no-such-temporal.toml') };
}

/** A program that is killed after the test, if it has not ended by then. */
export function startProcess(command: string, args: string[], { input, env = cleanEnv(), cwd }: RunOptions = {}) {
  const child = spawn(command, args, { env, cwd });
  killWithParent(child);
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  child.stdin.on('error', () => undefined).end(input);

  let hasEnded = false;
  const ended = once(child, 'close')
    .then(([code]) => ({ code: code as number | null, ...output }))
    .finally(() => (hasEnded = true));
  const end = (signal: NodeJS.Signals) => (child.kill(signal), ended);
  closeAfterTest({ close: () => end('SIGKILL') });

  return {
    child,
    /** So far. */
    output,
    ended,
    end,
    /** Waits for a match on either stream, and fails at once if the program ends without one. */
    async printed(pattern: RegExp) {
      const find = () => pattern.exec(output.stdout + output.stderr);
      await eventually(() => find() !== null || hasEnded).catch(() => undefined);
      const match = find();
      if (!match) throw new Error(`${args.join(' ')} never printed ${pattern}:\n${output.stdout}${output.stderr}`);
      return match;
    },
  };
}

export function startCli(args: string[], options?: RunOptions) {
  const cli = options?.build ? join(options.build, 'dist', 'cli', 'main.js') : CLI;
  return startProcess(process.execPath, [cli, ...args], options);
}
