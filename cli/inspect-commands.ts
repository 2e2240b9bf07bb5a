import { Option, type Command } from 'commander';
import { poolName, referenceOrKind, resourceName, selectorOption, tcpPort, timeoutOption } from './arguments.js';
import { jsonCommand, lazyAction, resourceCommand } from './command-parts.js';

const inspect = () => import('./commands/inspect.js');
const inventory = () => import('./commands/inventory.js');
const validate = () => import('./commands/validate.js');
const reports = () => import('./commands/reports.js');

export function addInspectCommands(program: Command): void {
  jsonCommand(program, 'get', 'List resources, or show the status of one')
    .argument('[ref]', 'a resource; or servers, pools, hosts or leases', referenceOrKind)
    .argument('[name]', 'after a kind: get pool ci is get pool/ci', resourceName)
    .usage('[options] [ref]')
    .option('-w, --watch', 'keep showing changes')
    .option('--members', 'include the members of pools')
    .option('--cloud <cloud>', 'list only what is in this cloud')
    .addOption(selectorOption('list only what has these labels, such as env=prod'))
    .option('--wide', "show every column, whatever the terminal's width")
    .addOption(new Option('--spec', 'print the spec that was last applied').conflicts(['watch', 'members']))
    .action(lazyAction(inspect, 'get'));
  resourceCommand(program, 'explain', 'Tell the story of its attempts, with the remedy').action(
    lazyAction(inspect, 'explain'),
  );
  resourceCommand(program, 'wait', 'Wait until a resource is ready or deleted')
    .addOption(new Option('--for <state>', 'what to wait for').choices(['ready', 'deleted']).default('ready'))
    .addOption(timeoutOption())
    .action(lazyAction(inspect, 'wait'));
  addInventoryCommand(program);
  jsonCommand(program, 'validate', 'Check specs, without Temporal or a cloud')
    .requiredOption('-f, --file <path...>', 'YAML or JSON files, folders of them, or - for standard input')
    .action(lazyAction(validate, 'validate'));
}

function addInventoryCommand(program: Command): void {
  const formats = ['json', 'ansible', 'ssh', 'prometheus'];
  program
    .command('inventory')
    .description('Print the servers for Ansible, ssh or Prometheus')
    .addOption(new Option('--format <format>', 'what to print').choices(formats).default('json'))
    .addOption(new Option('--json', 'the same as --format json').conflicts('format'))
    .addOption(selectorOption('only servers with these labels, such as env=prod'))
    .option('--cloud <cloud>', 'only servers in this cloud')
    .option('--pool <pool>', 'only the members of this pool', poolName)
    .addOption(new Option('--address-type <type>', 'use only such an address').choices(['floating', 'fixed']))
    .addOption(new Option('--ip-version <version>', 'use only such an address').choices(['4', '6']))
    .option('--network <name>', 'use only an address on this network')
    .option('--port <port>', "the port of Prometheus's targets (default: 9100)", tcpPort)
    .addHelpText(
      'after',
      '\nA floating address is used before a fixed one, and IPv4 before IPv6.\n\nExamples:\n  muster inventory --format ansible -l env=prod > hosts.yaml\n  muster inventory --format prometheus --pool web --port 8080',
    )
    .action(lazyAction(inventory, 'inventory'));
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
  jsonCommand(program, 'doctor', "Check the worker's configuration, login and services")
    .argument('[cloud]', "an entry in the worker's clouds.yaml; without it, all of them")
    .action(lazyAction(reports, 'doctor'));
}
