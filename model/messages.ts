import type { QueryDefinition, SignalDefinition, UpdateDefinition } from '@temporalio/common';
import type { Kind } from './ref.js';
import type { Spec } from './spec.js';
import type { Explanation, Status } from './status.js';

// What defineSignal and defineQuery return, without making the client load the workflow runtime.
export const signal = <Args extends unknown[] = []>(name: string): SignalDefinition<Args> =>
  ({ type: 'signal', name }) as SignalDefinition<Args>;
export const query = <Result>(name: string): QueryDefinition<Result> =>
  ({ type: 'query', name }) as QueryDefinition<Result>;

export const TASK_QUEUES = {
  /** Servers, hosts and their activities. */
  machines: 'muster',
  /** Pools, ledgers, audits and reports, which must not wait behind thousands of machines. */
  control: 'muster-control',
  /** Creates alone: they wait their turn here, where a worker's death leaves no doubt whether they were sent. */
  creates: 'muster-creates',
} as const;

export const WORKFLOWS = {
  Server: { type: 'provisionServer', taskQueue: TASK_QUEUES.machines },
  Pool: { type: 'maintainPool', taskQueue: TASK_QUEUES.control },
  Host: { type: 'provisionHost', taskQueue: TASK_QUEUES.machines },
} as const satisfies Record<Kind, { type: string; taskQueue: string }>;

/** A resource's workflow takes its spec and, optionally, this. */
export interface Consent {
  /** May destroy what does not match the spec, in order to build it again. */
  replace?: boolean;
  /** May take over what another installation stamped. */
  adopt?: boolean;
}

export interface ApplyRequest extends Consent {
  spec: Spec;
}

export interface ScaleRequest {
  replicas: number;
  /** References of the members to take away first. */
  remove?: string[];
}

export type ApplyOutcome = 'updated' | 'unchanged';

/** The failure type of a refused update, and of a workflow that was started with a bad spec. */
export const REFUSED = 'Refused';

export const pauseSignal = signal('pause');
export const resumeSignal = signal('resume');
export const retrySignal = signal('retry');
export const deleteSignal = signal('delete');
/** `delete --keep`. */
export const keepSignal = signal('keep');
/** Go on in a new run, whose history owes nothing to an earlier release. */
export const refreshSignal = signal('refresh');

export const statusQuery = query<Status>('status');
export const explainQuery = query<Explanation>('explain');
export const specQuery = query<Spec>('spec');

export const applyUpdate = { type: 'update', name: 'apply' } as UpdateDefinition<ApplyOutcome, [ApplyRequest]>;
export const scaleUpdate = { type: 'update', name: 'scale' } as UpdateDefinition<ApplyOutcome, [ScaleRequest]>;
