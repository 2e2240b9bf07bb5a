import { Option, type Command } from 'commander';
import { referenceOrKind, timeoutOption } from './arguments.js';
import { jsonCommand, lazyAction, resourceCommand } from './command-parts.js';

const inspect = () => import('./commands/inspect.js');
const reports = () => import('./commands/reports.js');

export function addInspectCommands(program: Command): void {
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

export function addCloudCommands(program: Command): void {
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
