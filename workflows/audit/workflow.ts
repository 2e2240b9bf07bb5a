import { continueAsNew, patched, setCurrentDetails, setHandler, sleep } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import { describeCause, type Cause } from '../../model/reasons.js';
import { isQuiet, nudgeSignal, watchLostCreateSignal, type LostCreate } from '../../protocol/audit.js';
import { activities, pollUnless } from '../runtime/activities.js';
import { verbatim } from '../runtime/display.js';
import { isoTime } from '../runtime/failures.js';
import { historyIsLong, openCarried, STATE_VERSION } from '../runtime/history.js';
import { retryUntilDone } from '../runtime/retry-until-done.js';
import { signalIfOpen } from '../runtime/signal-if-open.js';

/** For workers of the first release, which look for terminated members by the time at which the members closed. */
const OVERLAP_MS = 10_000;
const RETRY_AFTER_MS = 5000;
const SUMMARY = 'Compare the cloud with the open workflows';

interface AuditState {
  version: number;
  /** The lost creates to watch for. */
  lateArrivals: LostCreate[];
  terminatedSinceMs?: number;
}

type Audit = Awaited<ReturnType<Activities['findDrift']>> & { beganAtMs: number };

/** One for each project and each Ironic. It compares the cloud with the open workflows, and nudges a workflow that is wrong. */
export async function auditScope(scope: string, carried?: AuditState): Promise<void> {
  const state: AuditState = carried ? openCarried(carried) : { version: STATE_VERSION, lateArrivals: [] };
  setHandler(
    watchLostCreateSignal,
    (lost) => {
      const others = state.lateArrivals.filter(({ attempt, kind }) => attempt !== lost.attempt || kind !== lost.kind);
      state.lateArrivals = [...others, lost];
    },
    { description: 'Watch for a create that may still arrive' },
  );

  let wasQuiet = false;
  for (;;) {
    const mayPoll: boolean =
      wasQuiet && state.lateArrivals.length === 0 && !historyIsLong() && patched('poll-while-quiet');
    const news: Audit | undefined = mayPoll ? await auditUntilNews(scope, state) : undefined;
    const audit: Audit | undefined =
      news ?? (await retryUntilDone(() => auditUnlessHistoryIsLong(scope, state), waitToRetry));
    if (!audit) return continueAsNew<typeof auditScope>(scope, state);
    await Promise.all(audit.nudges.map(({ ref, nudge }) => signalIfOpen(ref, nudgeSignal, nudge)));
    state.terminatedSinceMs = audit.beganAtMs - OVERLAP_MS;
    state.lateArrivals = state.lateArrivals.filter((lost) => !isWatchOver(lost, audit));
    if (audit.watching === 0 && state.lateArrivals.length === 0) return;
    wasQuiet = isQuiet(audit);
    setCurrentDetails(describeAudit(audit, state));
    await sleep(audit.intervalMs, { summary: 'Until the next audit' });
  }
}

async function auditUnlessHistoryIsLong(scope: string, state: AuditState): Promise<Audit | undefined> {
  if (historyIsLong()) return undefined;
  const { lateArrivals, terminatedSinceMs } = state;
  const beganAtMs = Date.now();
  const request = { scope, lateArrivals, terminatedSinceMs };
  // This also deletes the late result of a lost create whose attempt has been undone.
  return { ...(await activities(SUMMARY).findDrift(request)), beganAtMs };
}

/** Quiet rounds add nothing to the history. Gives undefined if a round fails, or a lost create is to be watched for. */
async function auditUntilNews(scope: string, state: AuditState): Promise<Audit | undefined> {
  const beganAtMs = Date.now();
  const request = { scope, lateArrivals: [], terminatedSinceMs: state.terminatedSinceMs, untilNews: true };
  setCurrentDetails(`Nothing has differed since ${isoTime(beganAtMs)}. The pending activity shows the latest audit.`);
  const hasLostCreate = (): boolean => state.lateArrivals.length > 0;
  const news = await pollUnless(hasLostCreate, SUMMARY, (polling) => polling.findDrift(request));
  return news && { ...news, beganAtMs };
}

function waitToRetry(failure: Cause): Promise<void> {
  setCurrentDetails(`The last audit failed: ${verbatim(describeCause(failure))}`);
  return sleep(RETRY_AFTER_MS, { summary: 'Try the audit again' });
}

/** A watch ends only after its time, and only on a successful reading of its own cloud. */
function isWatchOver({ pin, watchUntilMs }: LostCreate, { beganAtMs, problem, unread }: Audit): boolean {
  if (watchUntilMs > beganAtMs) return false;
  return !problem || (unread?.includes(pin.cloud) === false && patched('end-watches-by-cloud'));
}

function describeAudit({ watching, nudges, problem }: Audit, { lateArrivals }: AuditState): string {
  return [
    `- **Last audit:** ${isoTime(Date.now())}`,
    `- **Watching:** ${watching} workflows and ${lateArrivals.length} lost creates`,
    `- **Nudged:** ${nudges.length}`,
    ...(problem ? [`- **Problem:** ${verbatim(describeCause(problem))}`] : []),
  ].join('\n');
}
