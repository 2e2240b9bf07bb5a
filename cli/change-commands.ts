import type { Command } from 'commander';
import { reference, repeatable, selectorOption, wholeNumber } from './arguments.js';
import { jsonCommand, lazyAction, resourceCommand, withWaitFlags } from './command-parts.js';

const specs = () => import('./commands/specs.js');
const control = () => import('./commands/control.js');
const deletion = () => import('./commands/delete.js');

export function addChangeCommands(program: Command): void {
  withWaitFlags(withSpecFlags(jsonCommand(program, 'apply', 'Create or update resources, and follow them until ready')))
    .option('-y, --yes', 'prune without asking first; needed without a terminal')
    .addHelpText(
      'after',
      '\nExamples:\n  muster apply -f pool.yaml\n  muster apply -f racks/ -f extra.yaml --detach\n  muster apply -f prod/ --prune -l env=prod',
    )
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
  withWaitFlags(jsonCommand(program, 'delete', 'Delete resources and all that they own'))
    .argument('[ref...]', 'such as pool/ci or server/web', repeatable(reference))
    .option('-f, --file <path...>', 'the resources in these files or folders, or - for standard input')
    .addOption(selectorOption('the servers, pools and hosts with these labels, such as env=test'))
    .option('-y, --yes', 'do not ask first; needed without a terminal')
    .option('--keep', 'give up ownership, delete nothing, and list what remains')
    .option('--force', "end a pool's leases, instead of waiting for them")
    .addHelpText(
      'after',
      '\nExamples:\n  muster delete pool/ci server/web\n  muster delete -f test/\n  muster delete -l env=test',
    )
    .action(lazyAction(deletion, 'remove'));
  jsonCommand(program, 'refresh', 'Move workflows to a new run, after an upgrade')
    .argument('[ref]', 'one resource; without it, all of them', reference)
    .action(lazyAction(control, 'refresh'));
}

function withSpecFlags(command: Command): Command {
  return command
    .requiredOption('-f, --file <path...>', 'YAML or JSON files, folders of them, or - for standard input')
    .option('--replace', 'allow machines to be destroyed and built again to match the spec')
    .option('--adopt', "take over a spec's existing server, or what another Muster made")
    .option('--prune', 'also delete what matches -l and is no longer in the files')
    .addOption(selectorOption('the labels of what --prune may delete, such as env=prod'));
}
