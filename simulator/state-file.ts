import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import { upgrade } from './state-upgrade.js';
import { emptyState, type State } from './state.js';

/** Raise this when a record changes in a way that `upgrade` cannot make up for. */
const VERSION = 1;
/** The shortest delay before a write. It is short, as a killed simulator loses the changes made during the delay. */
const MIN_DELAY_MS = 50;
/** A large state is written less often, so that at most about a tenth of the time is spent on writing. */
const DELAY_TO_WRITE_TIME_RATIO = 10;

/** Tables that a file of this version may lack, as they were added after it was released. */
const LATER_TABLES = [
  'computeHosts',
  'routers',
  'balancers',
  'balancerListeners',
  'balancerPools',
  'balancerMembers',
  'machines',
];

const envelope = z.object({ version: z.number(), state: z.record(z.string(), z.unknown()) });

export function readState(path: string): State | undefined {
  if (!existsSync(path)) return undefined;
  try {
    const { version, state } = envelope.parse(JSON.parse(readFileSync(path, 'utf8')));
    if (version !== VERSION) throw new Error(`it has version ${version}, and this simulator reads version ${VERSION}`);
    const parts = Object.entries(emptyState()).map(([name, empty]) => {
      if (!(name in state) && !LATER_TABLES.includes(name)) throw new Error(`it has no ${name}`);
      return [name, empty instanceof Map ? new Map(state[name] as [string, unknown][]) : state[name]];
    });
    return upgrade(Object.fromEntries(parts) as State);
  } catch (cause) {
    const reason = cause instanceof z.ZodError ? 'it is some other kind of file' : (cause as Error).message;
    throw new Error(`Cannot load the simulator's state from ${path}: ${reason}. Remove it to start afresh.`, { cause });
  }
}

export class StateWriter {
  private timer: NodeJS.Timeout | undefined;
  private delayMs = MIN_DELAY_MS;

  constructor(
    private readonly path: string,
    private readonly state: State,
  ) {}

  writeSoon(): void {
    this.timer ??= setTimeout(() => {
      try {
        this.write();
      } catch (error) {
        // The cloud in memory is still good, and the next change tries again.
        process.emitWarning(`Cannot save the simulator's state: ${(error as Error).message}`);
      }
    }, this.delayMs);
  }

  write(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const began = performance.now();
    const parts = Object.entries(this.state).map(([name, part]: [string, unknown]): [string, unknown] => [
      name,
      part instanceof Map ? [...part] : part,
    ]);
    const draft = `${this.path}.tmp`;
    mkdirSync(dirname(this.path), { recursive: true });
    writeFileSync(draft, JSON.stringify({ version: VERSION, state: Object.fromEntries(parts) }), { mode: 0o600 });
    renameSync(draft, this.path);
    this.delayMs = Math.max(MIN_DELAY_MS, (performance.now() - began) * DELAY_TO_WRITE_TIME_RATIO);
  }
}
