// The two ways in which a scope's audit gets started.
import { WorkflowExecutionAlreadyStartedError, type Client } from '@temporalio/client';
import { watchLostCreateSignal, type LostCreate } from '../../protocol/audit.js';
import { quoted, SEARCH_ATTRIBUTES } from '../../protocol/search-attributes.js';
import { AUDIT_WORKFLOW, auditId, TASK_QUEUES } from '../../protocol/workflows.js';
import type { ActivityContext } from '../context.js';
import { eachRun, listRuns, OPEN } from '../temporal/runs.js';

/** Asks the audit to watch for the resource of a lost create, which may still appear. */
export async function watchLostCreate({ client }: ActivityContext, lostCreate: LostCreate): Promise<void> {
  await client.workflow.signalWithStart(AUDIT_WORKFLOW, {
    ...startOptions(lostCreate.pin.scope),
    signal: watchLostCreateSignal,
    signalArgs: [lostCreate],
  });
}

/**
 * Starts an audit for each scope that has open workflows but no audit: a new scope, or one whose audit was terminated.
 */
export async function ensureAudits(client: Client): Promise<void> {
  const audits = await listRuns(client, `WorkflowType = ${quoted(AUDIT_WORKFLOW)}`, OPEN);
  const audited = new Set(audits.map(({ ref }) => ref.slice(auditId('').length)));
  const { name } = SEARCH_ATTRIBUTES.scope;
  const unaudited = audited.size > 0 ? [`${name} NOT IN (${[...audited].map(quoted).join(', ')})`] : [];
  for await (const { scope } of eachRun(client, OPEN, `${name} IS NOT NULL`, ...unaudited)) {
    if (scope === undefined || audited.has(scope)) continue;
    audited.add(scope);
    await client.workflow.start(AUDIT_WORKFLOW, startOptions(scope)).catch((error: unknown) => {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    });
  }
}

function startOptions(scope: string) {
  const staticSummary = 'Compares the cloud with the open workflows';
  return { workflowId: auditId(scope), taskQueue: TASK_QUEUES.control, args: [scope], staticSummary };
}
