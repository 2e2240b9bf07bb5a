import type { Call } from '../http/api.js';
import type { BaremetalNode } from './records.js';
import { masked } from './views.js';

const needs = (field: string) => `baremetal:node:get:${field} permission. **`;
const REDACTED = {
  last_error: `** Value Redacted - Requires ${needs('last_error')}`,
  reservation: `** Redacted - requires ${needs('reservation')}`,
  driver_info: { content: `** Redacted - requires ${needs('driver_info')}` },
  driver_internal_info: { content: `** Redacted - Requires ${needs('driver_internal_info')}` },
};

/** Ironic looks for the owner among the fields that were asked for, so without that one it trusts no project. */
function isTrusted({ caller, query }: Call, { owner }: BaremetalNode): boolean {
  const showsOwner = query.get('fields')?.split(',').includes('owner') ?? true;
  return caller.system || (showsOwner && owner === caller.projectId);
}

export function nodeView(call: Call, node: BaremetalNode): { uuid: string } {
  const shown = {
    ...node,
    driver_info: masked(node.driver_info),
    instance_info: masked(node.instance_info),
    ...(!isTrusted(call, node) && REDACTED),
  };
  Reflect.deleteProperty(shown, 'internal');
  return shown;
}
