import { EventEmitter } from 'node:events';
import type { ActivitySlotInfo, CustomSlotSupplier, SlotPermit } from '@temporalio/worker';
import { CREATE_OVERDUE_MS } from '../activities/index.js';
import { waitForSlot } from './wait-for-slot.js';

interface WorkerSlot {
  timer?: NodeJS.Timeout;
  returned?: boolean;
}

/**
 * Offers few worker slots for creates. The rest wait in Temporal's queue, where a worker's death cannot lose a create.
 * A create that hangs gives its worker slot back and runs on, so that one cloud cannot starve the other clouds.
 */
export class CreateSlotSupplier implements CustomSlotSupplier<ActivitySlotInfo> {
  readonly type = 'custom';
  private readonly returns = new EventEmitter().setMaxListeners(0);

  constructor(private free: number) {}

  reserveSlot(_context: unknown, signal: AbortSignal): Promise<SlotPermit> {
    return waitForSlot(() => this.tryReserveSlot(), this.returns, signal);
  }

  tryReserveSlot(): WorkerSlot | null {
    if (this.free === 0) return null;
    this.free--;
    return {};
  }

  markSlotUsed({ permit }: { permit: WorkerSlot }): void {
    permit.timer = setTimeout(() => this.releaseSlot({ permit }), CREATE_OVERDUE_MS).unref();
  }

  releaseSlot({ permit }: { permit: WorkerSlot }): void {
    clearTimeout(permit.timer);
    if (permit.returned) return;
    permit.returned = true;
    this.free++;
    this.returns.emit('room');
  }
}
