// Reads the output of `scontrol show`. Its --json needs a plugin, and changes shape from one version to the next.
import { MusterError } from '../errors.js';

export interface SlurmNode {
  name: string;
  /** The base state and the flags, such as IDLE, CLOUD and POWERED_DOWN. */
  states: ReadonlySet<string>;
  address?: string;
  /** When the last machine to register under this name booted. Slurm keeps this after a power-down. */
  bootedAtMs?: number;
  reason?: string;
  comment?: string;
}

export const SHOW_NODES = ['--all', 'show', 'node'];

/**
 * The nodes that are named like members of the pool. Reasons and comments are free text, so a key is looked for only at
 * the start of a line, where scontrol puts it.
 */
export function parseNodes(output: string, pool: string): SlurmNode[] {
  const nodes = new Map<string, SlurmNode>();
  for (const record of output.split(/^(?=NodeName=)/m)) {
    const name = /^NodeName=(\S+)/.exec(record)?.[1];
    if (!name?.startsWith(`${pool}-`) || !/^\d+$/.test(name.slice(pool.length + 1))) continue;
    const line = (key: string): string | undefined => new RegExp(`^ {3}${key}=(.*)$`, 'm').exec(record)?.[1]?.trim();
    const state = line('State')?.split(' ')[0];
    if (!state || nodes.has(name)) {
      const message = `The output of scontrol show node has ${state ? 'two records' : 'no state'} for ${name}.`;
      throw new MusterError('Failed', message, "Look for a line break in a node's comment.");
    }
    // An undrain makes Slurm forget the boot time. The start of slurmd stands in, though that is by the machine's clock.
    const bootedAt = /^(?:None SlurmdStartTime=)?(\d+)(?!\S)/.exec(line('BootTime') ?? '')?.[1];
    nodes.set(name, {
      name,
      states: new Set(state.split('+').map((each) => each.replace(/\W+$/, ''))),
      address: line('NodeAddr')?.split(' ')[0],
      bootedAtMs: bootedAt === undefined ? undefined : Number(bootedAt) * 1000,
      // Slurm adds who set the reason, and when.
      reason: line('Reason')?.replace(/ \[[^[\]]*@[^[\]]*\]$/, ''),
      comment: line('Comment')?.replace(/^\(null\)$/, '') || undefined,
    });
  }
  return [...nodes.values()];
}

/** The output of `scontrol show config`, without the settings that have no value. */
export function parseSettings(output: string): Map<string, string> {
  const settings = [...output.matchAll(/^(\w+) += (.*)$/gm)].map(([, key = '', value = '']) => [key, value] as const);
  return new Map(settings.filter(([, value]) => value !== '(null)'));
}
