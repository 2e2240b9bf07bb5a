import { randomInt } from 'node:crypto';
import { WorkflowExecutionAlreadyStartedError, type Client } from '@temporalio/client';
import type { Cause } from '../../model/reasons.js';
import { refOf } from '../../model/ref.js';
import { watchLostCreateSignal, type LostCreate, type Nudge } from '../../protocol/audit.js';
import type { Pin } from '../../protocol/pin.js';
import { quoted, SEARCH_ATTRIBUTES } from '../../protocol/search-attributes.js';
import type { StampedResource } from '../../protocol/stamp.js';
import { AUDIT_WORKFLOW, auditId, TASK_QUEUES } from '../../protocol/workflows.js';
import type { ActivityContext } from '../context.js';
import { compareNodes } from '../host/poll.js';
import { IRONIC_SCOPE } from '../host/observe.js';
import { compareServers } from './compare-servers.js';
import { classify } from '../support/failures.js';
import { comparePools } from './compare-pools.js';
import { attributeIs, eachRun, listRuns, OPEN, type Run } from '../temporal/runs.js';

/** Temporal allows 2,000 signals in flight. The rest are found again at the next audit. */
const MAX_NUDGES = 500;

export interface AddressedNudge {
  ref: string;
  nudge: Nudge;
}

interface Findings {
  /** How many workflows are open in the scope. */
  watching: number;
  nudges: AddressedNudge[];
  /** Why the cloud could not be read. */
  problem?: Cause;
  /** The clouds.yaml entries that could not be read. */
  unread?: string[];
  intervalMs: number;
}

export interface AuditActivities {
  /** Only workers of the first release read `terminatedSinceMs`. */
  findDrift(request: { scope: string; lateArrivals: LostCreate[]; terminatedSinceMs?: number }): Promise<Findings>;
  watchLostCreate(late: LostCreate): Promise<void>;
}

function startOptions(scope: string) {
  const staticSummary = 'Compares the cloud with the open workflows';
  return { workflowId: auditId(scope), taskQueue: TASK_QUEUES.control, args: [scope], staticSummary };
}

export function auditActivities(context: ActivityContext): AuditActivities {
  const { client } = context;

  return {
    async findDrift({ scope, lateArrivals }) {
      const open = await listRuns(client, attributeIs('scope', scope), OPEN);
      const refs = new Set(open.map(({ ref }) => ref));
      const [nudges, ownerless, unread]: [AddressedNudge[], StampedResource[], string[]] = [[], [], []];
      let problem: Cause | undefined;
      // Each clouds.yaml entry is read for itself: one can be broken while another works.
      const pins = [...open.flatMap(({ memo }) => memo.pin ?? []), ...lateArrivals.map(({ pin }) => pin)];
      const keyOf = (pin: Pin | undefined): string => `${pin?.cloud} ${pin?.projectId}`;
      for (const [key, pin] of new Map(pins.map((pin) => [keyOf(pin), pin]))) {
        const runs = open.filter(({ memo }) => keyOf(memo.pin) === key);
        try {
          const late = lateArrivals.filter((arrival) => keyOf(arrival.pin) === key);
          const found = scope.startsWith(IRONIC_SCOPE)
            ? { nudges: await compareNodes(context, pin, runs), ownerless: [] }
            : await compareServers(context, pin, { runs, open: refs, lateArrivals: late });
          nudges.push(...found.nudges);
          ownerless.push(...found.ownerless);
        } catch (error) {
          const { reason } = (problem = classify(error));
          unread.push(pin.cloud);
          const unaware = runs.filter((run) => isIdleOwner(run) && run.reason !== reason);
          nudges.push(...unaware.map(({ ref }) => ({ ref, nudge: { unreachable: true } })));
        }
      }
      // A paused workflow reads nothing, so it would be nudged for the same thing at every audit.
      const paused = new Set(open.filter((run) => run.paused).map(({ ref }) => ref));
      const heeded = nudges.filter(({ ref }) => !paused.has(ref));
      return {
        watching: open.length,
        nudges: [...(await comparePools(client, open, ownerless)), ...anyRunOf(heeded, MAX_NUDGES)],
        problem,
        unread,
        intervalMs: context.options.auditIntervalMs,
      };
    },

    async watchLostCreate(late) {
      await client.workflow.signalWithStart(AUDIT_WORKFLOW, {
        ...startOptions(late.pin.scope),
        signal: watchLostCreateSignal,
        signalArgs: [late],
      });
    },
  };
}

/** From another place each time, so that workflows whose nudges change nothing cannot crowd out the rest. */
function anyRunOf<T>(items: T[], count: number): T[] {
  const from = items.length > count ? randomInt(items.length) : 0;
  return [...items.slice(from), ...items.slice(0, from)].slice(0, count);
}

/** One that is busy meets an outage by itself, and a pool speaks for its members. */
function isIdleOwner({ ref, pool, phase }: Run): boolean {
  return (
    (phase === 'Ready' || phase === 'Degraded') && (pool === undefined || ref === refOf({ kind: 'Pool', name: pool }))
  );
}

/** Starts an audit wherever something is open without one: in a new project, or after an audit was terminated. */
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
