// `muster inventory`.
import { listResources, type Listed, type ListOptions } from './list.js';
import type { Temporal } from './temporal.js';

export type InventoryOptions = Pick<ListOptions, 'selector' | 'cloud' | 'pool'>;

export type InventoryEntry = Listed;

export async function readInventory(temporal: Temporal, options: InventoryOptions): Promise<InventoryEntry[]> {
  return listResources(temporal, { ...options, kind: 'Server', members: true, queryMembers: false });
}
