import assert from 'node:assert/strict';
import { WorkflowNotFoundError } from '@temporalio/client';
import { refOf } from '../../model/ref.js';
import type { Spec } from '../../model/spec.js';
import { ledgerId } from '../../protocol/workflows.js';
import type { Quota } from './cloud.js';
import { startMuster, type MusterOptions, type TestMuster } from './muster.js';

/** One Muster for a `describe` of short tests. Each starts without faults or logged requests, and leaves nothing. */
export function shareMuster(take: (t: TestMuster) => void, options: MusterOptions = {}) {
  // Audits are much of the cost of such tests, so a suite that needs them asks for them.
  const workerOptions = { auditInterval: '1h', ...options.workerOptions };
  let t: TestMuster | undefined;
  before(async () => take((t = await startMuster({ ...options, workerOptions }))));
  beforeEach(() => {
    t?.cloud.proxy.clear();
    t?.cloud.proxy.resetLog();
  });
  after(() => t?.close());
}

export const AUDITED = { workerOptions: { auditInterval: '1s' } };

/** A ledger trusts a reading for a few seconds, so the empty one that the last test left has to go. */
export async function resetQuota(t: TestMuster, quota: Quota) {
  await t.cloud.setQuota(quota);
  const ledger = t.temporal.workflow.getHandle(ledgerId(`project/${t.cloud.projectId}/RegionOne`));
  await ledger.terminate().catch((error) => assert.ok(error instanceof WorkflowNotFoundError, error));
}

export async function applyUntilReady(t: TestMuster, spec: Spec) {
  await t.muster.apply(spec);
  return t.until(refOf(spec), 'Ready', { timeoutMs: 180_000 });
}

export async function untilProblem(t: TestMuster, ref: string, reason: string) {
  const status = await t.until(ref, ({ problem }) => problem?.reason === reason);
  return { ...status, problem: status.problem! };
}

/** The reasons in its story, which outlasts the counts that a success resets. */
export async function reasonsMet(t: TestMuster, ref: string) {
  return (await t.muster.explain(ref)).story.flatMap(({ reason }) => reason ?? []);
}
