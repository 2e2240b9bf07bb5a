import type { Command } from 'commander';
import { reference, repeatable, wholeNumber } from './arguments.js';
import { jsonCommand, lazyAction, resourceCommand, withWaitFlags } from './command-parts.js';

const specs = () => import('./commands/specs.js');
const control = () => import('./commands/control.js');

export function addChangeCommands(program: Command): void {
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

function withSpecFlags(command: Command): Command {
  return command
    .requiredOption('-f, --file <path...>', 'YAML or JSON files, folders of them, or - for standard input')
    .option('--replace', 'allow machines to be destroyed and built again to match the spec')
    .option('--adopt', "take over a spec's existing server, or what another Muster made");
}
