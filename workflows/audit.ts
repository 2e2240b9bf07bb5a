import { continueAsNew, patched, setCurrentDetails, setHandler, sleep } from '@temporalio/workflow';
import { describeCause } from '../model/reasons.js';
import { nudgeSignal, watchLostCreateSignal, type LostCreate } from '../protocol/audit.js';
import { historyIsLong, openCarried, signalIfOpen, STATE_VERSION } from './history.js';
import { verbatim } from './lifecycle/display.js';
import { causeOf, isoTime } from './lifecycle/failures.js';
import { steps } from './steps.js';

/** For workers of the first release, which look for terminated members by the time that they closed. */
const OVERLAP_MS = 10_000;
const AFTER_FAILURE_MS = 5000;

interface AuditState {
  version: number;
  lateArrivals: LostCreate[];
  terminatedSinceMs?: number;
}

/** One for each project, and each Ironic: compares the cloud with the open workflows, and nudges those that are wrong. */
export async function auditScope(scope: string, carried?: AuditState): Promise<void> {
  const state: AuditState = carried ? openCarried(carried) : { version: STATE_VERSION, lateArrivals: [] };
  setHandler(
    watchLostCreateSignal,
    (late) => {
      const others = state.lateArrivals.filter(({ attempt, kind }) => attempt !== late.attempt || kind !== late.kind);
      state.lateArrivals = [...others, late];
    },
    { description: 'Watch for a create that may still arrive' },
  );

  while (!historyIsLong()) {
    const begunAtMs = Date.now();
    const findings = await steps('Compare the cloud with the open workflows')
      .findDrift({ scope, lateArrivals: state.lateArrivals, terminatedSinceMs: state.terminatedSinceMs })
      .catch((error: unknown) =>
        setCurrentDetails(`The last audit failed: ${verbatim(describeCause(causeOf(error)))}`),
      );
    if (!findings) {
      await sleep(AFTER_FAILURE_MS, { summary: 'Try the audit again' });
      continue;
    }
    await Promise.all(findings.nudges.map(({ ref, nudge }) => signalIfOpen(ref, nudgeSignal, nudge)));
    state.terminatedSinceMs = begunAtMs - OVERLAP_MS;
    // A watch ends only on a reading of its own cloud that worked.
    const over = state.lateArrivals.filter(
      ({ pin, watchUntilMs }) =>
        watchUntilMs <= begunAtMs &&
        (!findings.problem || (findings.unread?.includes(pin.cloud) === false && patched('end-watches-by-cloud'))),
    );
    state.lateArrivals = state.lateArrivals.filter((late) => !over.includes(late));
    if (findings.watching === 0 && state.lateArrivals.length === 0) return;

    setCurrentDetails(
      [
        `- **Last audit:** ${isoTime(begunAtMs)}`,
        `- **Watching:** ${findings.watching} workflows and ${state.lateArrivals.length} lost creates`,
        `- **Nudged:** ${findings.nudges.length}`,
        ...(findings.problem ? [`- **Problem:** ${verbatim(describeCause(findings.problem))}`] : []),
      ].join('\n'),
    );
    await sleep(findings.intervalMs, { summary: 'Until the next audit' });
  }
  await continueAsNew<typeof auditScope>(scope, state);
}
