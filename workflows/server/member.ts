// A server's side of being in a pool: it follows the pool's orders, and reports its changes.
import { CancellationScope, condition, setHandler } from '@temporalio/workflow';
import { onDeleteOf } from '../../model/parts.js';
import { leaseRef, refOf } from '../../model/ref.js';
import type { ServerSpec } from '../../model/spec.js';
import { canonicalJson } from '../../protocol/fingerprint.js';
import {
  suitsTemplate,
  withFormerSettings,
  withInPlaceSettings,
  withOnDelete,
  withPoolSettings,
} from '../../protocol/in-place.js';
import {
  holderOrderSignal,
  mayBuild,
  memberReportSignal,
  poolOrderSignal,
  ticketOf,
  type HolderOrder,
  type Membership,
  type PoolOrder,
} from '../../protocol/membership.js';
import type { Controls } from '../runtime/controls.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { signalIfOpen } from '../runtime/signal-if-open.js';
import { takeOwnTemplate } from './current-again.js';
import { holderAfter, refusesToGo } from './holder.js';
import { memberReportOf, memberStateOf, reportKey } from './member-report.js';
import { changesInPlace, noteInPlaceChange } from './in-place.js';
import { callOffDrain, moveDrainDeadlines } from './registries/leaving.js';
import type { ServerContext, ServerData } from './state.js';

type ServerControls = Controls<ServerSpec, ServerData>;

/** Starts listening and reporting. Gives a function that waits until the pool has been sent the latest report. */
export function joinPool(server: ServerContext, controls: ServerControls, member: Membership): () => Promise<void> {
  const { data } = server;
  const poolRef = refOf({ kind: 'Pool', name: member.pool });
  const currentKey = (): string => reportKey(memberReportOf(server, member.slot));
  // The pool takes a new member to be building, so that needs no report.
  let reportedKey = mayBuild(member) && !data.attempt ? currentKey() : undefined;
  let sending = false;
  // A restarted member learns only by discovering which template its server has, and so which settings it lacks.
  let earlyOrder: PoolOrder | undefined;
  // A member that is discovering has nothing to tell until its list of the cloud has succeeded or failed, or it has ended.
  const knowsItsState = (): boolean =>
    data.discovered || server.shownProblem !== undefined || server.progress.phase === 'Deleted';

  setHandler(
    poolOrderSignal,
    (order) => {
      // The report tells the pool who the holder is.
      if (refusesToGo(data.holder, order)) return void (reportedKey = undefined);
      const hadProblem = server.shownProblem !== undefined || data.failure !== undefined;
      applyPoolOrder(server, controls, member, order);
      earlyOrder = !data.discovered && order.settings ? order : undefined;
      // A pool that has told a member to go knows that the member is leaving, but not what becomes of its problem.
      const poolKnows =
        order.ending &&
        !hadProblem &&
        !data.attempt?.draining &&
        server.shownPhase === 'Deleting' &&
        reportedKey !== undefined;
      if (poolKnows) reportedKey = currentKey();
      else if (order.ending || order.retry) reportedKey = undefined;
    },
    { description: 'From its pool' },
  );

  setHandler(
    holderOrderSignal,
    (order) => {
      // A worker of the first release ignores this signal, and a replay of that worker's history must too.
      if (!patchedInFormat2('leases')) return;
      applyHolderOrder(server, order);
      reportedKey = undefined;
    },
    { description: 'From its pool: a lease takes it, or has let it go' },
  );

  void CancellationScope.nonCancellable(async () => {
    for (;;) {
      await condition(() => reportedKey !== currentKey() && knowsItsState());
      if (earlyOrder && data.discovered) {
        if (!server.intent.ending) takePoolSettings(server, member, earlyOrder);
        earlyOrder = undefined;
      }
      [reportedKey, sending] = [currentKey(), true];
      // A pool that was terminated hears nothing. Its successor asks again.
      await signalIfOpen(poolRef, memberReportSignal, memberReportOf(server, member.slot));
      sending = false;
    }
  });
  return () => condition(() => reportedKey === currentKey() && !sending);
}

function applyHolderOrder(server: ServerContext, order: HolderOrder): void {
  const { data, intent, progress } = server;
  const before = data.holder;
  data.holder = holderAfter(before, order, memberStateOf(server) === 'ready' && !intent.paused);
  data.holderTicket = ticketOf(order);
  if (before?.uid === data.holder?.uid) return;
  if (before) progress.addEvent(`Released by ${leaseRef(before.name)}.`);
  if (data.holder) progress.addEvent(`Leased to ${leaseRef(data.holder.name)}.`);
  server.publish();
}

function applyPoolOrder(server: ServerContext, controls: ServerControls, member: Membership, order: PoolOrder): void {
  const { data, intent } = server;
  member.poolEnding = order.poolEnding;
  member.partsCutoffMs = order.partsCutoffMs ?? member.partsCutoffMs;
  const { foundNewerAtMs } = data;
  const poolMissedNewerServer =
    foundNewerAtMs && (order.foundNewerAtMs !== foundNewerAtMs || foundNewerAtMs > (order.askedAtMs ?? Infinity));
  if (order.ending === 'delete' && !intent.ending && poolMissedNewerServer) data.sparesNewerServer = true;
  const { attempt } = data;
  if (attempt?.draining && order.policy?.drainTimeout !== server.spec.policy?.drainTimeout) {
    moveDrainDeadlines(attempt, server.spec.policy, order.policy);
    intent.setSpec({ ...server.spec, policy: order.policy });
  }
  if (member.clears)
    intent.setSpec({ ...server.spec, server: withOnDelete(server.spec.server, order.onDelete ?? {}, 'keep') });
  if (order.ending) {
    const isPoolsChoice = !order.poolEnding && (!intent.ending || data.dismissedFor !== undefined);
    controls.end(order.ending, order.askedAtMs);
    return void (data.dismissedFor = isPoolsChoice ? order.dismissedFor : undefined);
  }
  if (order.recalled && data.dismissedFor && attempt?.draining && attempt.protected && !attempt.needsRollback) {
    data.dismissedFor = undefined;
    intent.callOffEnding();
    callOffDrain(server, attempt);
  }
  if (intent.ending) return;
  if (order.hasTurn && data.turn) data.turn = 'taken';

  if (order.retry?.adopt && server.shownProblem) intent.setConsent({ ...intent.consent, adopt: true });
  if (order.template) takeOwnTemplate(server, order.template);
  takePoolSettings(server, member, order);
  // Only a change in the pool's pause is followed, so a member that was paused on its own stays paused through other orders.
  if (order.paused !== (member.poolPaused ?? false)) controls.setPaused(order.paused);
  member.poolPaused = order.paused;
  if (order.retry && server.shownProblem) controls.retry();
}

function takePoolSettings(server: ServerContext, member: Membership, order: PoolOrder): void {
  const { data, intent } = server;
  const template = server.spec.server;
  const poolsTemplate = withPoolSettings(template, order);
  const takesChange = poolsTemplate !== undefined && changesInPlace(template, poolsTemplate, {});
  const keepsSettings = !takesChange && !suitsTemplate(order, template) && patchedInFormat2('keep-driver-info');
  const spec = {
    ...server.spec,
    protect: order.protect,
    policy: order.policy,
    server: takesChange ? poolsTemplate : keepsSettings ? template : withInPlaceSettings(template, order),
  };
  if (canonicalJson(spec) !== canonicalJson(server.spec)) {
    intent.setSpec(spec);
    intent.restartPass();
  }
  if (order.protect && data.request?.to === 'replace') data.request = undefined;
  const changesOnDelete = canonicalJson(onDeleteOf(template)) !== canonicalJson(onDeleteOf(spec.server));
  if (takesChange || changesOnDelete) noteInPlaceChange(server, data.attempt, template);
  if (!member.plan || !withFormerSettings(undefined, template, spec.server)?.securityGroups) return;
  // Its plan has the ids of the former groups, so no further attempt may begin with it. The pool starts another member.
  if (data.attempt) data.attempt.resolved ??= member.plan;
  member.plan = undefined;
}

/** After a rollback. A member has one attempt, so it loses its resolved template and then retires. */
export function endMemberAttempt({ data, intent, progress }: ServerContext, member: Membership): void {
  const wasOnlyPaused = intent.paused && !member.poolPaused && !intent.ending && !data.failure;
  // A member that was paused before its create keeps its slot. If it ended, its pool would start an unpaused member there.
  if (wasOnlyPaused && mayBuild(member) && patchedInFormat2('member-stays-paused')) {
    progress.clearProblem('QuotaExceeded');
    progress.setPhase('Provisioning');
  } else member.plan = undefined;
}
