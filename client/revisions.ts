// `get --spec`, `history` and `rollback`.
import type { Consent } from '../model/consent.js';
import type { Revision } from '../model/revision.js';
import type { Spec } from '../model/spec.js';
import { historyQuery, specQuery } from '../protocol/messages.js';
import { sendApply, sendIfOpen } from './change.js';
import { MusterError, type Applied } from './errors.js';
import type { Target } from './refs.js';
import { describeRun, recordedStatus } from './status.js';
import type { Temporal } from './temporal.js';

export interface RollbackOptions extends Pick<Consent, 'replace'> {
  /** The revision to go back to. By default the one before the present. */
  to?: number;
  /** Refuses unless the resource is still at this revision. */
  from?: number;
}

/** A workflow that has ended still answers, for as long as Temporal keeps it. */
export async function readSpec(temporal: Temporal, { ref, taskQueue }: Target): Promise<Spec> {
  return temporal.askWorker(taskQueue, (client) => client.workflow.getHandle(ref).query(specQuery));
}

export async function readHistory(temporal: Temporal, target: Target): Promise<Revision[]> {
  const { ref, taskQueue } = target;
  const { pool } = recordedStatus(target, await describeRun(temporal, ref));
  if (pool) {
    const message = `${ref} is a member of pool/${pool}, and has no revisions of its own.`;
    throw new MusterError('InvalidArgument', message, `Name pool/${pool} instead.`);
  }
  return temporal.askWorker(taskQueue, (client) => client.workflow.getHandle(ref).query(historyQuery));
}

export async function rollBack(temporal: Temporal, target: Target, options: RollbackOptions): Promise<Applied> {
  const { spec, from, to } = chooseRollback(target.ref, await readHistory(temporal, target), options.to);
  const request = { spec, replace: options.replace, rollback: { from: options.from ?? from, to } };
  return { ref: target.ref, outcome: await sendIfOpen(temporal, target, () => sendApply(temporal, request)) };
}

/** The spec that a rollback applies. It keeps a protection, which only a spec that somebody wrote may lift. */
export function chooseRollback(
  ref: string,
  history: Revision[],
  to?: number,
): { spec: Spec; from: number; to: number } {
  const present = history.at(-1);
  const wanted = to === undefined ? history.at(-2) : history.find(({ revision }) => revision === to);
  if (!present || !wanted) {
    const message = to === undefined ? `${ref} has no earlier revision.` : `${ref} has no revision ${to}.`;
    const nextStep = `It has ${history.map(({ revision }) => revision).join(', ')}. See muster history ${ref}.`;
    throw new MusterError('InvalidArgument', message, nextStep);
  }
  const spec = present.spec.protect ? { ...wanted.spec, protect: true } : wanted.spec;
  return { spec, from: present.revision, to: wanted.revision };
}
