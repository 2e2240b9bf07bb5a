import { EventEmitter, once } from 'node:events';
import type { ActivitySlotInfo, CustomSlotSupplier, SlotPermit } from '@temporalio/worker';
import { CREATE_OVERDUE_MS } from '../activities/index.js';

interface Permit {
  timer?: NodeJS.Timeout;
  returned?: boolean;
}

/**
 * Takes few creates at a time, so that the rest wait in Temporal's queue, where a worker's death leaves no doubt.
 * A create that hangs gives its slot back and runs on, so that one cloud cannot keep the slots from the others.
 */
export class CreateSlots implements CustomSlotSupplier<ActivitySlotInfo> {
  readonly type = 'custom';
  private readonly returns = new EventEmitter().setMaxListeners(0);

  constructor(private free: number) {}

  async reserveSlot(_context: unknown, signal: AbortSignal): Promise<SlotPermit> {
    for (;;) {
      const permit = this.tryReserveSlot();
      if (permit) return permit;
      await once(this.returns, 'slot', { signal });
    }
  }

  tryReserveSlot(): Permit | null {
    if (this.free === 0) return null;
    this.free--;
    return {};
  }

  markSlotUsed({ permit }: { permit: Permit }): void {
    permit.timer = setTimeout(() => this.releaseSlot({ permit }), CREATE_OVERDUE_MS).unref();
  }

  releaseSlot({ permit }: { permit: Permit }): void {
    clearTimeout(permit.timer);
    if (permit.returned) return;
    permit.returned = true;
    this.free++;
    this.returns.emit('slot');
  }
}
