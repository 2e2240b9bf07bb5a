// What Temporal's defineSignal, defineQuery and defineUpdate return, without making a client load the workflow runtime.
import type { QueryDefinition, SignalDefinition, UpdateDefinition } from '@temporalio/common';

export const signal = <Args extends unknown[] = []>(name: string): SignalDefinition<Args> =>
  ({ type: 'signal', name }) as SignalDefinition<Args>;

export const query = <Result, Args extends unknown[] = []>(name: string): QueryDefinition<Result, Args> =>
  ({ type: 'query', name }) as QueryDefinition<Result, Args>;

export const update = <Result, Args extends unknown[]>(name: string): UpdateDefinition<Result, Args> =>
  ({ type: 'update', name }) as UpdateDefinition<Result, Args>;
