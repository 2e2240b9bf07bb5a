import { parseMemberName, refOf } from '../model/ref.js';
import type { Spec } from '../model/spec.js';
import { quoted, SEARCH_ATTRIBUTES } from '../protocol/search-attributes.js';
import { findRuns, STANDALONE_SERVERS } from './list.js';
import { targetOf } from './refs.js';
import { findRun, isOpen } from './status.js';
import type { Temporal } from './temporal.js';

/** Why `spec` cannot have its name, if a pool and a standalone server would want the same workflow id. */
export async function findNameClash(temporal: Temporal, spec: Spec): Promise<string | undefined> {
  if (spec.kind === 'Server') {
    const pool = parseMemberName(spec.name)?.pool;
    if (pool === undefined || !(await isOpen(temporal, refOf({ kind: 'Pool', name: pool })))) return undefined;
    return `${refOf(spec)} has a name that pool/${pool} gives its members. Choose another name, or change the pool.`;
  }
  if (spec.kind !== 'Pool') return undefined;

  const prefix = quoted(refOf({ kind: 'Server', name: `${spec.name}-` }));
  const query = `${STANDALONE_SERVERS} AND ExecutionStatus = 'Running' AND WorkflowId STARTS_WITH ${prefix}`;
  for (const { workflowId } of await findRuns(temporal, query)) {
    // The list lags: it may still show a server that was just deleted.
    if (parseMemberName(targetOf(workflowId).name)?.pool === spec.name && (await isOpen(temporal, workflowId))) {
      return `${refOf(spec)} needs the name of ${workflowId} for a member. Delete that server, or rename the pool.`;
    }
  }
  return findMemberElsewhere(temporal, spec);
}

/** A terminated pool's members run on, and a new pool of that name on another cloud would take them for its own. */
async function findMemberElsewhere(temporal: Temporal, spec: Spec): Promise<string | undefined> {
  const last = await findRun(temporal, refOf(spec));
  const cloud = last?.typedSearchAttributes.get(SEARCH_ATTRIBUTES.cloud);
  if (last?.status.name !== 'TERMINATED' || cloud === spec.cloud) return undefined;
  const { pool, kind } = SEARCH_ATTRIBUTES;
  const query = `${pool.name} = ${quoted(spec.name)} AND ${kind.name} = 'Server' AND ExecutionStatus = 'Running'`;
  for (const { workflowId, typedSearchAttributes } of await findRuns(temporal, query)) {
    if (typedSearchAttributes.get(SEARCH_ATTRIBUTES.cloud) === spec.cloud || !(await isOpen(temporal, workflowId)))
      continue;
    return `${refOf(spec)} has members on cloud ${cloud}, and that never changes. Apply it with that cloud, or use another name.`;
  }
  return undefined;
}
