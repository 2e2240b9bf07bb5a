import type { Command } from 'commander';
import { wholeNumber } from './arguments.js';
import { lazyAction, resourceCommand, withWaitFlags } from './command-parts.js';

const revisions = () => import('./commands/revisions.js');
const servers = () => import('./commands/servers.js');

export function addRevisionCommands(program: Command): void {
  resourceCommand(program, 'history', 'List its last specs, with who changed what').action(
    lazyAction(revisions, 'history'),
  );
  withWaitFlags(resourceCommand(program, 'rollback', 'Apply an earlier spec again'))
    .option('--to <revision>', 'from muster history (default: the one before)', wholeNumber)
    .option('--replace', 'allow machines to be destroyed and built again to match it')
    .option('--dry-run', 'show the plan, and change nothing')
    .option('-y, --yes', 'do not ask before destroying; needed without a terminal')
    .action(lazyAction(revisions, 'rollback'));
}

export function addServerCommands(program: Command): void {
  resourceCommand(program, 'logs', "Print the end of a server's console")
    .option('--tail <lines>', 'how many lines (default: 100)', wholeNumber)
    .option('--previous', 'those that were saved from the last server that failed')
    .action(lazyAction(servers, 'logs'));
  resourceCommand(program, 'reboot', 'Reboot a server or a host')
    .option('--hard', 'cut the power; this also starts a stopped server')
    .action(lazyAction(servers, 'reboot'));
  withWaitFlags(resourceCommand(program, 'replace', 'Delete a server, and build it again'))
    .option('--server-id <id>', 'only if this is its server; <ref> may then be its pool')
    .option('-y, --yes', 'do not ask first; needed without a terminal')
    .action(lazyAction(servers, 'replace'));
}
