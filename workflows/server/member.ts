// A server's side of being in a pool.
import { CancellationScope, condition, setHandler } from '@temporalio/workflow';
import { withReasonDefaults } from '../../model/reasons.js';
import { refOf } from '../../model/ref.js';
import type { ServerSpec } from '../../model/spec.js';
import { canonicalJson, templateFingerprint } from '../../protocol/fingerprint.js';
import {
  ironicFingerprint,
  memberReportSignal,
  poolOrderSignal,
  type MemberReport,
  type Membership,
  type MemberState,
  type PoolOrder,
} from '../../protocol/membership.js';
import { signalIfOpen } from '../history.js';
import type { Controls } from '../lifecycle/controls.js';
import { patchedInFormat2 } from '../patches.js';
import type { ServerData, ServerRun } from './state.js';

/** Takes the pool's orders and reports each change to it. Returns a function that waits until the pool knows all. */
export function joinPool(
  run: ServerRun,
  controls: Controls<ServerSpec, ServerData>,
  member: Membership,
): () => Promise<void> {
  const pool = refOf({ kind: 'Pool', name: member.pool });
  const news = (): string => gist(reportOf(run, member.slot));
  // The pool takes a new member to be building, so that needs no signal.
  let told = member.plan && !run.data.attempt ? news() : undefined;
  let sending = false;

  setHandler(
    poolOrderSignal,
    (order) => {
      const troubled = run.problem !== undefined || run.data.failure !== undefined;
      obey(run, controls, member, order);
      // The pool knows that it is leaving, having said so, but not what becomes of its problem.
      if (order.ending && !troubled && run.phase === 'Deleting' && told !== undefined) told = news();
      else if (order.ending || order.retry) told = undefined;
    },
    { description: 'From its pool' },
  );

  void CancellationScope.nonCancellable(async () => {
    for (;;) {
      // Until it has looked, one that picks up has nothing to say, unless something keeps it from looking.
      await condition(() => told !== news() && (run.data.surveyed || run.problem !== undefined));
      [told, sending] = [news(), true];
      // A pool that was terminated hears nothing. Its successor asks again.
      await signalIfOpen(pool, memberReportSignal, reportOf(run, member.slot));
      sending = false;
    }
  });
  return () => condition(() => told === news() && !sending);
}

function obey(run: ServerRun, controls: Controls<ServerSpec, ServerData>, member: Membership, order: PoolOrder): void {
  member.poolEnding = order.poolEnding;
  const { foundNewerAtMs } = run.data;
  if (order.ending === 'delete' && !run.state.ending && foundNewerAtMs && order.foundNewerAtMs !== foundNewerAtMs) {
    run.data.spared = true;
  }
  if (order.ending) return controls.end(order.ending);
  if (run.state.ending) return;
  const { server } = run.spec;
  const ironic = server.register?.ironic && {
    ...server.register.ironic,
    driverInfo: (isForAnotherDriver(order, run) ? undefined : order.driverInfo) ?? server.register.ironic.driverInfo,
  };
  const spec = {
    ...run.spec,
    policy: order.policy,
    server: ironic ? { ...server, register: { ...server.register, ironic } } : server,
  };
  if (order.retry?.adopt && run.problem) run.state.consent.adopt = true;
  if (canonicalJson(spec) !== canonicalJson(run.spec)) {
    run.spec = spec;
    controls.revision++;
  }
  // One that was paused on its own stays so until its pool is resumed.
  if (order.paused !== (member.poolPaused ?? false)) controls.setPaused(order.paused);
  member.poolPaused = order.paused;
  if (order.retry && run.problem) controls.retry();
}

function isForAnotherDriver({ driverInfoFor }: PoolOrder, { spec }: ServerRun): boolean {
  return (
    driverInfoFor !== undefined &&
    driverInfoFor !== ironicFingerprint(spec.server) &&
    patchedInFormat2('keep-driver-info')
  );
}

function stateOf({ state, data }: ServerRun): MemberState {
  if (state.phase === 'Deleted') return 'gone';
  if (state.ending || data.attempt?.over) return 'leaving';
  if (state.phase === 'Ready') return 'ready';
  if (state.phase === 'Waiting') return 'waiting';
  return data.health || (data.attempt?.protected && state.problem) ? 'degraded' : 'building';
}

function reportOf(run: ServerRun, slot: number): MemberReport {
  const { data, state, problem } = run;
  const report: MemberReport = {
    slot,
    scope: state.pin?.scope,
    foundNewerAtMs: data.foundNewerAtMs,
    state: stateOf(run),
    template: data.attempt?.template ?? templateFingerprint(run.spec.server),
    paused: state.paused,
    replaceable: data.health?.replaceable ?? false,
    limitedBy: state.limitedBy,
    failure: data.failure && withReasonDefaults(data.failure),
    kept: state.phase === 'Deleted' ? state.kept : undefined,
  };
  // The failure is already told, and is no further trouble.
  if (!problem || problem.reason === data.failure?.reason) return report;
  const { reason, message, remedy, fault, requestId } = problem;
  return { ...report, problem: { reason, message, remedy, fault, requestId, needsPerson: run.phase === 'Blocked' } };
}

/** What is worth a signal when it changes. */
function gist({ state, template, paused, replaceable, problem, failure, foundNewerAtMs }: MemberReport): string {
  const trouble = [problem?.reason, problem?.needsPerson, failure?.reason];
  return [state, template, paused, replaceable, ...trouble, foundNewerAtMs].join();
}
