// An activity keeps its worker's slot for as long as its cloud or registry takes, so one that hangs could take all.
import { activityInfo } from '@temporalio/activity';
import type { Pin } from '../../protocol/pin.js';
import { TASK_QUEUES } from '../../protocol/workflows.js';
import { Failure } from './failures.js';

/** What the first argument of an activity may say about whom it calls. */
type Addressed = Partial<Pin> & { pin?: Pin; registry?: string; options?: { url?: unknown; cloud?: unknown } };

function targetOf(request: unknown): string | undefined {
  if (typeof request === 'string') return `cloud ${request}`;
  const { pin, cloud = pin?.cloud, registry, options } = (request ?? {}) as Addressed;
  if (registry === 'webhook') return `the webhook at ${URL.parse(String(options?.url))?.host}`;
  if (registry === 'ironic') return `the Ironic of cloud ${typeof options?.cloud === 'string' ? options.cloud : cloud}`;
  return registry ? `registry ${registry}` : cloud && `cloud ${cloud}`;
}

/** A cloud or a registry gets a slot only while it holds fewer than are free. So some are always free for the others. */
export class WorkerSlotShares {
  private readonly held = new Map<string, number>();

  constructor(private free: number) {}

  async run<T>(request: unknown, activity: () => Promise<T>): Promise<T> {
    const { isLocal, taskQueue } = activityInfo();
    const target = !isLocal && taskQueue === TASK_QUEUES.machines ? targetOf(request) : undefined;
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
