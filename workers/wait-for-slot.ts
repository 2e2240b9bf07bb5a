import { once, type EventEmitter } from 'node:events';

/** Tries for a worker slot at once, and again at each `room` event. */
export async function waitForSlot<Slot>(
  tryReserve: () => Slot | null,
  changes: EventEmitter,
  signal: AbortSignal,
): Promise<Slot> {
  for (;;) {
    const slot = tryReserve();
    if (slot) return slot;
    // At a shutdown, the SDK logs any error but the signal's own reason.
    await once(changes, 'room', { signal }).catch(() => signal.throwIfAborted());
  }
}
