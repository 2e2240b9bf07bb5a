import { EventEmitter } from 'node:events';
import type { CustomSlotSupplier, SlotReserveContext, WorkflowSlotInfo } from '@temporalio/worker';
import { waitForSlot } from './wait-for-slot.js';

/** How many tasks a worker takes at once after a rest. */
const FIRST_WIDTH = 3;
/** Half of the time after which Temporal gives a workflow task to another worker. */
const LATE_MS = 5000;
/** A task that ends as soon as this makes room for one more, for `CREDIT_MS`. */
const QUICK_MS = 2000;
const CREDIT_MS = 3000;
/** A busy workflow's tasks can follow each other on one worker slot, and must not keep other workflows out for good. */
const UNCOUNTED_AFTER_MS = 60_000;

type Queue = Pick<SlotReserveContext, 'isSticky'>;

interface WorkerSlot extends Partial<Queue> {
  isSlow?: boolean;
  /** Set once the poll has brought a task. */
  timers?: NodeJS.Timeout[];
}

/**
 * A worker takes turns between its workflow tasks. With too many replays at once, as after a restart, all of them time
 * out and are replayed again, for ever. So it takes about as many tasks as it has lately finished quickly, and only one after a
 * task that ran late. The sticky queue is no exception, as Temporal hands its pollers the backlog of the normal queue too.
 */
export class WorkflowSlotSupplier implements CustomSlotSupplier<WorkflowSlotInfo> {
  readonly type = 'custom';
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly taken = new Set<WorkerSlot>();
  private credits = 0;
  private isBehind = false;

  constructor(private readonly maxWidth: number) {}

  reserveSlot(queue: Queue, signal: AbortSignal): Promise<WorkerSlot> {
    return waitForSlot(() => this.tryReserveSlot(queue), this.changes, signal);
  }

  tryReserveSlot({ isSticky }: Queue): WorkerSlot | null {
    const width = Math.min(this.maxWidth, (this.isBehind ? 1 : FIRST_WIDTH) + this.credits);
    // A poll of the other queue may wait for a minute, and must not keep this queue from being polled.
    const counted = [...this.taken].filter((slot) => slot.timers ?? slot.isSticky === isSticky);
    if (counted.length >= width) return null;
    const permit = { isSticky };
    this.taken.add(permit);
    return permit;
  }

  markSlotUsed({ permit }: { permit: WorkerSlot }): void {
    permit.timers ??= [
      setTimeout(() => (permit.isSlow = true), QUICK_MS).unref(),
      setTimeout(() => (this.isBehind = true), LATE_MS).unref(),
      setTimeout(() => this.stopCounting(permit), UNCOUNTED_AFTER_MS).unref(),
    ];
  }

  releaseSlot({ permit }: { permit: WorkerSlot }): void {
    permit.timers?.forEach(clearTimeout);
    if (permit.timers && !permit.isSlow) {
      this.isBehind = false;
      this.credits++;
      setTimeout(() => this.credits--, CREDIT_MS).unref();
    }
    this.stopCounting(permit);
  }

  private stopCounting(permit: WorkerSlot): void {
    this.taken.delete(permit);
    this.changes.emit('room');
  }
}
