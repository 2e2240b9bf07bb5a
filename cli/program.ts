import { existsSync, readFileSync } from 'node:fs';
import { Command } from 'commander';
import { addChangeCommands } from './change-commands.js';
import { addCloudCommands, addInspectCommands } from './inspect-commands.js';
import { addLeaseCommands, addSlurmCommands } from './lease-commands.js';
import { printableLines } from './render/terminal.js';
import { addServiceCommands } from './service-commands.js';
import { addRevisionCommands, addServerCommands } from './upkeep-commands.js';

const FOOTER = `
Examples:
  muster dev --simulate       Temporal, a worker and a cloud named "sim"
  muster apply -f pool.yaml   create it, and follow it until it is ready
  muster run --pool ci -- CMD hold a machine while a command runs
  muster explain pool/ci      what went wrong, and what to do about it

A <ref> is server/NAME, pool/NAME, host/NAME or lease/NAME. Temporal is found
through TEMPORAL_ADDRESS (127.0.0.1:7233) and TEMPORAL_NAMESPACE (default).
Exit codes: 0 done, 1 failed or timed out, 2 bad usage or spec.`;

export function createProgram(): Command {
  const program = new Command('muster')
    .description('Keeps OpenStack servers and bare-metal hosts in the state you asked for.')
    .version(version())
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(`${printableLines(text).join('\n')}\n`) })
    .configureHelp({
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace('[options]', '').trim()}`,
    })
    .showHelpAfterError('Add --help for the usage.')
    .addHelpText('after', FOOTER);

  addServiceCommands(program.commandsGroup('Run Muster:'));
  addChangeCommands(program.commandsGroup('Change resources:'));
  addRevisionCommands(program);
  addServerCommands(program.commandsGroup('Look after a server:'));
  addLeaseCommands(program.commandsGroup('Lease machines:'));
  addSlurmCommands(
    program.command('slurm').usage('<config|sync>').description('Give a Slurm cluster machines on demand'),
  );
  addInspectCommands(program.commandsGroup('Look at resources:'));
  addCloudCommands(program.commandsGroup('Ask about a cloud:'));
  return program.helpCommand(false);
}

function version(): string {
  // package.json is one folder further up from the built file in dist/.
  const manifest = ['../package.json', '../../package.json']
    .map((path) => new URL(path, import.meta.url))
    .find(existsSync);
  return manifest ? (JSON.parse(readFileSync(manifest, 'utf8')) as { version: string }).version : 'unknown';
}
