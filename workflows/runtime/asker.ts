import { workflowInfo } from '@temporalio/workflow';
import type { StoryEntry } from '../../model/status.js';
import { withoutControls } from '../../model/text.js';
import type { Asker, EndRequest } from '../../protocol/messages.js';

const LONGEST_NAME = 100;

/** A request may have been typed into the Temporal UI, and so may be anything. */
export function askerOf(request: Asker | null | undefined): string | undefined {
  const by = request?.by;
  return (typeof by === 'string' && withoutControls(by).slice(0, LONGEST_NAME)) || undefined;
}

/** The sender's clock may be wrong. The request came before now, and after all that an earlier task put into the story. */
export function sentAtMsOf(request: EndRequest | null | undefined, story: readonly StoryEntry[]): number {
  const [sentAtMs, nowMs] = [request?.sentAtMs, Date.now()];
  if (typeof sentAtMs !== 'number') return nowMs;
  const earlierTasksMs = story.map(({ at }) => Date.parse(at)).filter((ms) => ms < nowMs);
  return Math.min(nowMs, Math.max(sentAtMs, workflowInfo().startTime.getTime(), ...earlierTasksMs));
}
