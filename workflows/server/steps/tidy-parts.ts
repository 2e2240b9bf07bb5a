import { templateFingerprint } from '../../../protocol/fingerprint.js';
import { removeUnusedParts } from '../parts/remove.js';
import { partsOf, usesParts } from '../parts/survey.js';
import type { Step } from '../step.js';

/** Removes twins, and the parts that the spec no longer has. It comes last, so that a failed replacement costs no address. */
export const tidyParts: Step = {
  appliesTo: usesParts,

  async run(server, attempt) {
    if (attempt.template !== templateFingerprint(server.spec.server)) return;
    const parts = partsOf(server);
    await removeUnusedParts(server, parts.unused ?? []);
    parts.unused = undefined;
  },
};
