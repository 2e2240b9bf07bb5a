import type { Command } from 'commander';
import { reference, timeoutOption } from './arguments.js';

/**
 * An action that runs a module's export, which takes the command's arguments and then its flags.
 * The module is loaded on use: Temporal, zod and yaml would make --help several times slower.
 */
export function lazyAction<Name extends string>(
  load: () => Promise<Record<Name, (...args: never[]) => Promise<void>>>,
  name: Name,
) {
  return async (...args: unknown[]): Promise<void> => (await load())[name](...(args as never[]));
}

export function jsonCommand(program: Command, name: string, description: string): Command {
  return program.command(name).description(description).option('--json', 'print the result as JSON');
}

export function resourceCommand(program: Command, name: string, description: string): Command {
  return jsonCommand(program, name, description).argument('<ref>', 'such as pool/ci or server/web', reference);
}

export function withWaitFlags(command: Command): Command {
  return command.option('--detach', 'return at once, without following the work').addOption(timeoutOption());
}
