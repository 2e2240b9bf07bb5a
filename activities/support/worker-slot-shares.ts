// An activity keeps its worker slot while its cloud or registry works, so a cloud that hangs could take every worker
// slot.
import { activityInfo } from '@temporalio/activity';
import { TASK_QUEUES } from '../../protocol/workflows.js';
import { Failure } from './failures.js';

/** A cloud or registry gets a worker slot only while it holds fewer than are free, so some stay free for the others. */
export class WorkerSlotShares {
  private readonly held = new Map<string, number>();

  /** `targetOf` names the cloud or registry that an activity calls, going by the activity's first argument. */
  constructor(
    private free: number,
    private readonly targetOf: (request: unknown) => string | undefined,
  ) {}

  async run<T>(request: unknown, activity: () => Promise<T>): Promise<T> {
    const { isLocal, taskQueue } = activityInfo();
    const target = !isLocal && taskQueue === TASK_QUEUES.machines ? this.targetOf(request) : undefined;
    if (target === undefined) return activity();
    const held = this.held.get(target) ?? 0;
    if (held >= this.free) throw new Failure('WaitingForTurn', `Waiting for a turn behind ${held} calls to ${target}.`);
    this.count(target, 1);
    try {
      return await activity();
    } finally {
      this.count(target, -1);
    }
  }

  private count(target: string, change: number): void {
    this.held.set(target, (this.held.get(target) ?? 0) + change);
    this.free -= change;
  }
}
