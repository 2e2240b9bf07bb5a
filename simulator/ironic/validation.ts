import type { Routes } from '../http/api.js';
import { ok } from '../http/reply.js';
import { findNode } from './access.js';
import { INTERFACE_KINDS, unsupported, usesRedfish, type InterfaceKind } from './drivers.js';
import type { BaremetalNode } from './records.js';
import { missingBmcAddress } from './redfish.js';

/** Like Ironic, this looks only at the node's record, and not at its BMC. */
export function whyInvalid(node: BaremetalNode, kind: InterfaceKind): string | undefined {
  if (node[`${kind}_interface`] === `no-${kind}`) return unsupported(node, kind);
  return usesRedfish(node, kind) && kind !== 'raid' ? missingBmcAddress(node) : undefined;
}

export const validationRoutes: Routes = {
  'GET /v1/nodes/:node/validate': (call, ident) => {
    const node = findNode(call, ident);
    const verdicts = INTERFACE_KINDS.filter((kind) => kind !== 'vendor').map((kind): [string, object] => {
      const reason = whyInvalid(node, kind);
      return [kind, reason ? { result: false, reason } : { result: true }];
    });
    return ok(Object.fromEntries(verdicts));
  },
};
