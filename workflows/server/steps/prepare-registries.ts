import { BUILT_IN_REGISTRIES } from '../../../model/built-in-registries.js';
import type { ServerTemplate } from '../../../model/spec.js';
import { preparationsOf, registrationsOf } from '../../../model/template.js';
import { addCleanUp, cleanUp } from '../registries/clean-up.js';
import type { CleanUp } from '../state.js';
import type { Step } from '../step.js';

/**
 * Records the undo for each registry that a machine can join by itself, before `register` is ever called. The registries
 * make their values for the user data inside the server's create, so that those values never enter the history.
 */
export const prepareRegistries: Step = {
  appliesTo: (template) => joinedAtBoot(template).length > 0,
  hasUndo: ({ cleanUps }) => cleanUps !== undefined,

  run({ spec }, attempt) {
    for (const each of attempt.created.server?.id ? [] : joinedAtBoot(spec.server)) {
      const { registry, options } = each;
      addCleanUp(attempt, each);
      const others = attempt.registrations.filter((record) => record.registry !== registry);
      attempt.registrations = [...others, { registry, options, done: false }];
    }
    return Promise.resolve();
  },

  undo: cleanUp,
};

/** A kubelet may also have its credentials from elsewhere. */
function joinedAtBoot(template: ServerTemplate): CleanUp[] {
  const prepared = preparationsOf(template).map(({ registry }) => registry);
  return registrationsOf(template).flatMap((each): CleanUp[] => {
    if (prepared.includes(each.registry)) return [{ ...each, prepared: true }];
    return each.registry === BUILT_IN_REGISTRIES.kubernetes ? [each] : [];
  });
}
