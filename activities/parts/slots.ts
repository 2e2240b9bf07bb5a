// A pool's stable parts, slot by slot.
import { parseMemberName } from '../../model/ref.js';
import type { SlotWithParts } from '../../protocol/parts.js';
import type { StampedPart } from './inventory.js';

export interface PartsOfSlot {
  slot: number;
  parts: StampedPart[];
}

export function partsBySlot(parts: StampedPart[]): PartsOfSlot[] {
  const slots = new Map<number, StampedPart[]>();
  for (const part of parts) {
    const { slot } = parseMemberName(part.stamp.server) ?? {};
    if (slot !== undefined) slots.set(slot, [...(slots.get(slot) ?? []), part]);
  }
  return [...slots].map(([slot, parts]) => ({ slot, parts }));
}

export function describeSlot({ slot, parts }: PartsOfSlot): SlotWithParts {
  return {
    slot,
    zone: parts.find(({ stamp }) => stamp.zone)?.stamp.zone,
    onlyVolumes: parts.every(({ kind }) => kind === 'volume'),
  };
}
