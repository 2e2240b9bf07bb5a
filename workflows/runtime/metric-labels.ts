import { workflowInfo } from '@temporalio/workflow';
import type { Spec } from '../../model/spec.js';
import { SEARCH_ATTRIBUTES } from '../../protocol/search-attributes.js';

/** `pool` is empty for a standalone server and for a host. */
export function metricLabelsOf({ kind, name, cloud }: Spec): Record<'kind' | 'cloud' | 'pool', string> {
  const pool = kind === 'Pool' ? name : workflowInfo().typedSearchAttributes.get(SEARCH_ATTRIBUTES.pool);
  return { kind, cloud, pool: pool ?? '' };
}
