import { existsSync, readFileSync } from 'node:fs';
import { Command, Option } from 'commander';
import {
  durationMs,
  leaseReference,
  reference,
  referenceOrKind,
  repeatable,
  timeoutOption,
  ttl,
  wholeNumber,
} from './arguments.js';
import { printableLines } from './render/terminal.js';
import { addServiceCommands } from './service-commands.js';

const FOOTER = `
Examples:
  muster dev --simulate       Temporal, a worker and a cloud named "sim"
  muster apply -f pool.yaml   create it, and follow it until it is ready
  muster run --pool ci -- CMD hold a machine while a command runs
  muster explain pool/ci      what went wrong, and what to do about it

A <ref> is server/NAME, pool/NAME, host/NAME or lease/NAME. Temporal is found
through TEMPORAL_ADDRESS (127.0.0.1:7233) and TEMPORAL_NAMESPACE (default).
Exit codes: 0 done, 1 failed or timed out, 2 bad usage or spec.`;

// Loaded on use: Temporal, zod and yaml would make --help several times slower.
const specs = () => import('./commands/specs.js');
const inspect = () => import('./commands/inspect.js');
const control = () => import('./commands/control.js');
const leases = () => import('./commands/leases.js');
const run = () => import('./commands/run.js');
const slurm = () => import('./commands/slurm.js');
const reports = () => import('./commands/reports.js');

/** An action that runs a module's export, which takes the command's arguments and then its flags. */
function lazyAction<Name extends string>(
  load: () => Promise<Record<Name, (...args: never[]) => Promise<void>>>,
  name: Name,
) {
  return async (...args: unknown[]): Promise<void> => (await load())[name](...(args as never[]));
}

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
  addLeaseCommands(program.commandsGroup('Lease machines:'));
  addSlurmCommands(
    program.command('slurm').usage('<config|sync>').description('Give a Slurm cluster machines on demand'),
  );
  addInspectCommands(program.commandsGroup('Look at resources:'));
  addCloudCommands(program.commandsGroup('Ask about a cloud:'));
  return program.helpCommand(false);
}

function addChangeCommands(program: Command): void {
  withWaitFlags(withSpecFlags(jsonCommand(program, 'apply', 'Create or update resources, and follow them until ready')))
    .addHelpText('after', '\nExamples:\n  muster apply -f pool.yaml\n  muster apply -f racks/ -f extra.yaml --detach')
    .action(lazyAction(specs, 'apply'));
  withSpecFlags(jsonCommand(program, 'plan', 'Show what apply would change, and whether it fits')).action(
    lazyAction(specs, 'plan'),
  );

  withWaitFlags(jsonCommand(program, 'scale', "Set a pool's number of members"))
    .argument('<ref>', 'pool/NAME', reference)
    .argument('<replicas>', 'how many members it should have', wholeNumber)
    .option('--remove <ref>', 'a member to take away first; may be repeated', repeatable(reference))
    .addHelpText('after', '\nExample:\n  muster scale pool/ci 19 --remove server/ci-7')
    .action(lazyAction(control, 'scale'));

  resourceCommand(program, 'pause', 'Finish the request in flight, then start nothing').action(
    lazyAction(control, 'pause'),
  );
  resourceCommand(program, 'resume', 'Go on after a pause').action(lazyAction(control, 'resume'));
  resourceCommand(program, 'retry', 'Try again now, instead of after the backoff').action(lazyAction(control, 'retry'));
  withWaitFlags(resourceCommand(program, 'delete', 'Delete a resource and all that it owns'))
    .option('-y, --yes', 'do not ask first; needed without a terminal')
    .option('--keep', 'give up ownership, delete nothing, and list what remains')
    .option('--force', "end a pool's leases, instead of waiting for them")
    .action(lazyAction(control, 'remove'));
  jsonCommand(program, 'refresh', 'Move workflows to a new run, after an upgrade')
    .argument('[ref]', 'one resource; without it, all of them', reference)
    .action(lazyAction(control, 'refresh'));
}

function addLeaseCommands(program: Command): void {
  const withTerms = (command: Command, usualTtl: string): Command =>
    command
      .requiredOption('--pool <pool>', 'may be repeated, in order of preference', repeatable())
      .option('--count <n>', 'how many machines, all from one pool (default: 1)', wholeNumber)
      .option('--member <name>', 'a member such as ci-3; may be repeated', repeatable())
      .addOption(
        new Option('--ttl <duration>', 'how long it lasts unrenewed; 0 is for ever')
          .argParser(ttl)
          .default(usualTtl, usualTtl),
      );
  const leaseCommand = (name: string, description: string): Command =>
    jsonCommand(program, name, description)
      .argument('<ref>', 'lease/NAME', leaseReference)
      .option('--uid <uid>', 'only if it is this lease, and not a later one of that name');
  const discard = ['--discard', 'delete the machines even if the pool reuses them'] as const;

  withWaitFlags(withTerms(jsonCommand(program, 'lease', 'Wait for machines from a pool, and print them'), '1h'))
    .argument('<name>', 'repeating the command with this name gives the same lease')
    .addHelpText(
      'after',
      '\nExamples:\n  muster lease job-17 --pool ci\n  muster lease mpi --pool near --pool far --count 8 --ttl 6h',
    )
    .action(lazyAction(leases, 'lease'));
  leaseCommand('renew', "Start a lease's time to live again")
    .option('--ttl <duration>', 'a new time to live; 0 is for ever', ttl)
    .action(lazyAction(leases, 'renew'));
  withWaitFlags(leaseCommand('release', "Give a lease's machines back"))
    .option(...discard)
    .action(lazyAction(leases, 'release'));
  withTerms(jsonCommand(program, 'run', 'Hold machines while a local command runs'), '10m')
    .argument('<command...>', 'after --. It gets MUSTER_MACHINES and MUSTER_ADDRESSES')
    .option('--name <name>', "the lease's name (default: a new name)")
    .option(...discard)
    .addOption(timeoutOption())
    .addHelpText('after', `\nExample:\n  muster run --pool ci -- sh -c 'ssh "$MUSTER_ADDRESSES" make test'`)
    .action(lazyAction(run, 'run'));
}

function addSlurmCommands(slurmCommand: Command): void {
  const poolCommand = (name: string, description: string): Command =>
    jsonCommand(slurmCommand, name, description).argument('<ref>', 'pool/NAME', reference);
  slurmCommand.helpCommand(false);
  poolCommand('config', 'Print the lines for slurm.conf')
    .option(
      '--resume-timeout <duration>',
      'how long Slurm waits for a machine (default: buildTimeout + 10m)',
      durationMs,
    )
    .addHelpText('after', '\nExample:\n  muster slurm config pool/hpc >> /etc/slurm/slurm.conf')
    .action(lazyAction(slurm, 'config'));
  poolCommand('sync', 'Hold a machine for each node that is up or coming up')
    .option('--once', 'make one pass, and exit')
    .option('--interval <duration>', 'the pause between passes (default: 5s)', durationMs)
    .addHelpText('after', '\nRun it beside slurmctld, as root or SlurmUser. Stopping it ends no job.')
    .action(lazyAction(slurm, 'sync'));
}

function addInspectCommands(program: Command): void {
  jsonCommand(program, 'get', 'List resources, or show the status of one')
    .argument('[ref]', 'a resource; or servers, pools, hosts or leases', referenceOrKind)
    .option('-w, --watch', 'keep showing changes')
    .option('--members', 'include the members of pools')
    .option('--cloud <cloud>', 'list only what is in this cloud')
    .action(lazyAction(inspect, 'get'));
  resourceCommand(program, 'explain', 'Tell the story of its attempts, with the remedy').action(
    lazyAction(inspect, 'explain'),
  );
  resourceCommand(program, 'wait', 'Wait until a resource is ready or deleted')
    .addOption(new Option('--for <state>', 'what to wait for').choices(['ready', 'deleted']).default('ready'))
    .addOption(timeoutOption())
    .action(lazyAction(inspect, 'wait'));
}

function addCloudCommands(program: Command): void {
  const cloudCommand = (name: string, description: string): Command =>
    jsonCommand(program, name, description).argument('<cloud>', "an entry in the worker's clouds.yaml");
  cloudCommand('quota', 'Show the limits, and what is used and reserved').action(lazyAction(reports, 'quota'));
  cloudCommand('orphans', "List what bears Muster's stamp but has no owner")
    .option('--delete', 'delete them')
    .action(lazyAction(reports, 'orphans'));
  cloudCommand('import', 'Print specs for servers that exist already')
    .argument('<server...>', 'names or ids')
    .addHelpText(
      'after',
      '\nIt changes nothing. Applying the specs with --adopt takes the servers over:\n  muster import lab web db > servers.yaml\n  muster apply -f servers.yaml --adopt',
    )
    .action(lazyAction(reports, 'importServers'));
  cloudCommand('doctor', "Check the worker's configuration, login and services").action(lazyAction(reports, 'doctor'));
}

function jsonCommand(program: Command, name: string, description: string): Command {
  return program.command(name).description(description).option('--json', 'print the result as JSON');
}

function resourceCommand(program: Command, name: string, description: string): Command {
  return jsonCommand(program, name, description).argument('<ref>', 'such as pool/ci or server/web', reference);
}

function withSpecFlags(command: Command): Command {
  return command
    .requiredOption('-f, --file <path...>', 'YAML or JSON files, folders of them, or - for standard input')
    .option('--replace', 'allow machines to be destroyed and built again to match the spec')
    .option('--adopt', "take over a spec's existing server, or what another Muster made");
}

function withWaitFlags(command: Command): Command {
  return command.option('--detach', 'return at once, without following the work').addOption(timeoutOption());
}

function version(): string {
  // package.json is one folder further up from the built file in dist/.
  const manifest = ['../package.json', '../../package.json']
    .map((path) => new URL(path, import.meta.url))
    .find(existsSync);
  return manifest ? (JSON.parse(readFileSync(manifest, 'utf8')) as { version: string }).version : 'unknown';
}
