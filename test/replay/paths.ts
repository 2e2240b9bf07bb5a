// What a history goes through, as short texts that can be compared between histories.
import { type Recorded, typeOf } from './store.js';

export const decode = (payload) => (payload?.data?.length ? JSON.parse(Buffer.from(payload.data).toString()) : null);

const TIMEOUTS = ['', 'start to close', 'schedule to start', 'schedule to close', 'heartbeat'];

/** The events that show a decision, or something that a workflow must decide about. */
export function stepsOf({ history }: Recorded): string[] {
  const events = history.events!;
  const activityOf = ({ scheduledEventId }) =>
    events[Number(scheduledEventId) - 1].activityTaskScheduledEventAttributes!.activityType!.name;
  const readers = {
    activityTaskScheduled({ activityType: { name }, input }) {
      return name === 'changeNode' ? `activity ${name} ${decode(input.payloads[1]).do}` : `activity ${name}`;
    },
    activityTaskFailed: (failed) => `failed ${activityOf(failed)}`,
    activityTaskTimedOut: ({ failure }) => `timeout ${TIMEOUTS[failure.timeoutFailureInfo.timeoutType]}`,
    activityTaskCancelRequested: (request) => `cancel ${activityOf(request)}`,
    markerRecorded({ markerName, details, failure }) {
      if (markerName === 'core_patch') return `patch ${decode(details['patch-data'].payloads[0]).id}`;
      return `${failure ? 'failed local' : 'activity'} ${decode(details.data.payloads[0]).activity_type}`;
    },
    // Without the durations, the reasons and the registries' names.
    timerStarted: (_, event) => `timer ${decode(event.userMetadata?.summary)?.split(' ', 2).join(' ')}`,
    workflowExecutionSignaled({ signalName, input }) {
      const keys = signalName === 'nudge' ? Object.keys(decode(input?.payloads?.[0]) ?? {}) : [];
      return ['signal', signalName, ...keys].join(' ');
    },
    workflowExecutionUpdateAccepted: ({ acceptedRequest }) => `update ${acceptedRequest?.input.name}`,
    workflowExecutionCancelRequested: () => 'cancel request',
    signalExternalWorkflowExecutionInitiated: ({ signalName }) => `send ${signalName}`,
    signalExternalWorkflowExecutionFailed: () => 'failed signal',
    startChildWorkflowExecutionInitiated: () => 'start child',
    startChildWorkflowExecutionFailed: () => 'failed child start',
    workflowExecutionContinuedAsNew: () => 'continue as new',
    workflowExecutionCompleted: () => 'end',
    workflowExecutionFailed: () => 'refuse',
  };
  return events.flatMap((event) =>
    Object.entries(readers).flatMap(([name, read]) => {
      const attributes = event[`${name}EventAttributes`];
      return attributes ? read(attributes, event) : [];
    }),
  );
}

/** Each step, and each pair of steps that follow one another, under the workflow's type. */
export function pathsOf(run: Recorded): Set<string> {
  const steps = stepsOf(run);
  const pairs = steps.slice(1).map((step, index) => `${steps[index]} > ${step}`);
  return new Set([...steps, ...pairs].map((path) => `${typeOf(run)}: ${path}`));
}
