// Compares what a replay sends with what the history says was sent.
import { decode } from './paths.js';
import type { Recorded } from './store.js';

type Sent = [what: string, value: unknown];

const decodeAll = (payloads) => (payloads ?? []).map(decode);
const decodeMap = (fields) => Object.fromEntries(Object.entries(fields ?? {}).map(([key, it]) => [key, decode(it)]));

function recordedInputs({ history }: Recorded): Sent[] {
  return history.events!.flatMap((event): Sent[] => {
    const activity = event.activityTaskScheduledEventAttributes;
    const signal = event.signalExternalWorkflowExecutionInitiatedEventAttributes;
    const child = event.startChildWorkflowExecutionInitiatedEventAttributes;
    const memo = event.workflowPropertiesModifiedEventAttributes;
    if (activity) return [[`activity ${activity.activityId}`, decodeAll(activity.input?.payloads)]];
    if (signal) return [[`signal to ${signal.workflowExecution!.workflowId}`, decodeAll(signal.input?.payloads)]];
    if (child) return [[`child ${child.workflowId}`, decodeAll(child.input?.payloads)]];
    // A history lacks the inputs of local activities, but a reservation is also in the memo.
    return memo ? [['memo', decodeMap(memo.upsertedMemo!.fields)]] : [];
  });
}

function replayedInput(command): Sent[] {
  const { scheduleActivity: activity, signalExternalWorkflowExecution: signal } = command;
  const { startChildWorkflowExecution: child, modifyWorkflowProperties: memo } = command;
  if (activity) return [[`activity ${activity.activityId}`, decodeAll(activity.arguments)]];
  if (signal) return [[`signal to ${signal.workflowExecution.workflowId}`, decodeAll(signal.args)]];
  if (child) return [[`child ${child.workflowId}`, decodeAll(child.input)]];
  return memo ? [['memo', decodeMap(memo.upsertedMemo.fields)]] : [];
}

/** Where `now` has lost or changed something of `then`. It may have gained keys and arguments, but no list items. */
function difference(then: unknown, now: unknown, path: string): string | undefined {
  const describe = () => `${path} was ${JSON.stringify(then)} and is ${JSON.stringify(now)}`;
  if (typeof then !== 'object' || then === null) return then === now ? undefined : describe();
  if (typeof now !== 'object' || now === null) return describe();
  if (Array.isArray(then) && then.length !== (now as unknown[]).length) return describe();
  return Object.entries(then)
    .map(([key, value]) => difference(value, now[key], `${path}.${key}`))
    .find(Boolean);
}

export function firstChangedInput(run: Recorded, commands: unknown[]) {
  const replayed = commands.flatMap(replayedInput);
  for (const [what, then] of recordedInputs(run)) {
    const index = replayed.findIndex(([other]) => other === what);
    const now = index < 0 ? undefined : replayed.splice(index, 1)[0][1];
    const changed = difference({ ...(then as object) }, now, what);
    if (changed) return changed;
  }
  return undefined;
}
