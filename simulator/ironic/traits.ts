import { z } from 'zod';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { NO_CONTENT, ok, type Reply } from '../http/reply.js';
import { findNode, requireOwningAdmin, whenUnlocked } from './access.js';
import type { BaremetalNode } from './records.js';

const MAX_TRAITS = 50;
const CUSTOM = /^CUSTOM_[A-Z0-9_]+$/;
/** Ironic has the list of standard traits. Here any name in one of their families passes. */
const STANDARD = /^(COMPUTE|HW|MISC|OWNER|STORAGE)_[A-Z0-9_]+$/;

function checkName(trait: string, place: string): void {
  if (trait.length <= 255 && (CUSTOM.test(trait) || STANDARD.test(trait))) return;
  refuse(
    400,
    `Schema error for ${place}: '${trait}' is not valid under any of the given schemas. Possible root cause: '${trait}' does not match '${CUSTOM.source}'`,
  );
}

function change(call: Call, ident: string, rule: string, next: (node: BaremetalNode) => string[]): Promise<Reply> {
  requireOwningAdmin(call, findNode(call, ident), `node:traits:${rule}`);
  return whenUnlocked(call, ident, (node) => {
    const traits = [...new Set(next(node))].sort();
    if (traits.length > MAX_TRAITS) {
      refuse(
        400,
        `Could not modify traits for node ${node.uuid} as it would exceed the maximum number of traits per node (${traits.length} vs. ${MAX_TRAITS})`,
      );
    }
    node.traits = traits;
    return NO_CONTENT;
  });
}

export const traitRoutes: Routes = {
  'GET /v1/nodes/:node/traits': (call, ident) => ok({ traits: findNode(call, ident).traits }),
  'PUT /v1/nodes/:node/traits': (call, ident) => {
    const { traits } = parse(z.strictObject({ traits: z.array(z.string()) }), call.body);
    for (const trait of traits) checkName(trait, 'body');
    return change(call, ident, 'set', () => traits);
  },
  'PUT /v1/nodes/:node/traits/:trait': (call, ident, trait) => {
    checkName(trait, 'trait');
    return change(call, ident, 'set', ({ traits }) => [...traits, trait]);
  },
  'DELETE /v1/nodes/:node/traits': (call, ident) => change(call, ident, 'delete', () => []),
  'DELETE /v1/nodes/:node/traits/:trait': (call, ident, trait) =>
    change(call, ident, 'delete', ({ uuid, traits }) => {
      if (!traits.includes(trait)) refuse(404, `Node ${uuid} doesn't have a trait '${trait}'`);
      return traits.filter((each) => each !== trait);
    }),
};
