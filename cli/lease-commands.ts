import { Option, type Command } from 'commander';
import { durationMs, leaseReference, reference, repeatable, timeoutOption, ttl, wholeNumber } from './arguments.js';
import { jsonCommand, lazyAction, withWaitFlags } from './command-parts.js';

const leases = () => import('./commands/leases.js');
const run = () => import('./commands/run.js');
const slurm = () => import('./commands/slurm.js');

export function addLeaseCommands(program: Command): void {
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

export function addSlurmCommands(slurmCommand: Command): void {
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
