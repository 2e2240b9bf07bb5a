import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { WorkflowSlotSupplier } from '../../workers/workflow-slots.js';

const [NORMAL, STICKY] = [{ isSticky: false }, { isSticky: true }];

describe("a worker's slots for workflow tasks", () => {
  let slots: WorkflowSlotSupplier;
  beforeEach(() => {
    slots = new WorkflowSlotSupplier(8);
  });

  /** Runs `work` with a clock of its own. Nothing else runs meanwhile, as it is synchronous. */
  function withClock(work: (tick: (ms: number) => void) => void) {
    mock.timers.enable({ apis: ['setTimeout'] });
    try {
      work((ms) => mock.timers.tick(ms));
    } finally {
      mock.timers.reset();
    }
  }
  function takeAll(context) {
    const taken = [];
    for (let permit; (permit = slots.tryReserveSlot(context)); taken.push(permit)) slots.markSlotUsed({ permit });
    return taken;
  }
  const release = (permits) => permits.forEach((permit) => slots.releaseSlot({ permit }));

  it('widen while tasks end quickly, narrow to one after a late task, and begin again after a rest', () => {
    withClock((tick) => {
      const widths = [100, 100, 3000, 5000, 3000, 100, 100].map((tookMs) => {
        const permits = takeAll(NORMAL);
        tick(tookMs);
        release(permits);
        return permits.length;
      });
      tick(3000);
      assert.deepEqual([...widths, takeAll(NORMAL).length], [3, 6, 8, 3, 1, 1, 4, 3]);
    });
  });

  it('count the tasks of both queues, but not the idle polls of the other', () => {
    const idle = [1, 2, 3].map(() => slots.tryReserveSlot(STICKY));
    assert.equal(slots.tryReserveSlot(STICKY), null);
    const running = takeAll(NORMAL);
    assert.equal(running.length, 3);
    release(idle);
    assert.equal(slots.tryReserveSlot(STICKY), null);
    release(running);
  });

  it('are not held for good by tasks that never end', () => {
    withClock((tick) => {
      takeAll(NORMAL);
      tick(59_000);
      assert.equal(takeAll(NORMAL).length, 0);
      tick(1000);
      assert.equal(takeAll(NORMAL).length, 1);
    });
  });

  it("end a poller's wait with the reason of the shutdown, which the SDK does not log", async () => {
    for (let polls = 0; polls < 3; polls++) slots.tryReserveSlot(NORMAL);
    const shutdown = new AbortController();
    const waiting = slots.reserveSlot(NORMAL, shutdown.signal);
    shutdown.abort();
    await assert.rejects(waiting, (error) => error === shutdown.signal.reason);
  });

  it('wake a poller when one is free', async () => {
    const [first] = [1, 2, 3].map(() => slots.tryReserveSlot(NORMAL));
    const waiting = slots.reserveSlot(NORMAL, new AbortController().signal);
    release([first]);
    await waiting;
    assert.equal(slots.tryReserveSlot(NORMAL), null);
  });
});
