// What a pool tells its members.
import { memberRef } from '../../model/ref.js';
import { ironicFingerprint, poolOrderSignal, type PoolOrder } from '../../protocol/membership.js';
import { signalIfOpen } from '../history.js';
import { batchSize } from './batch-size.js';
import type { Member } from './members.js';
import { awaitNewVerdicts, type PoolRun } from './state.js';

export function owe(run: PoolRun, owed: 'order' | 'retry', which: (member: Member) => boolean = () => true): void {
  for (const member of Object.values(run.data.members))
    if (which(member) && member.owed !== 'retry') member.owed = owed;
  run.data.news = true;
}

export async function sendOrders(run: PoolRun): Promise<void> {
  const { data, state, spec } = run;
  const telling = `${state.paused},${state.ending}`;
  if (data.told !== telling) {
    owe(run, 'order');
    if (state.ending) awaitNewVerdicts(data);
  }
  data.told = telling;

  const driverInfo = spec.server.register?.ironic?.driverInfo;
  const due = Object.entries(data.members).filter(
    ([, { owed, state }]) => owed && state !== 'lost' && state !== 'unconfirmed',
  );
  const signals = due.slice(0, due.length && batchSize([driverInfo])).map(async ([slot, member]) => {
    const order: PoolOrder = {
      paused: state.paused,
      ending: state.ending ?? (member.dismissed ? 'delete' : undefined),
      poolEnding: state.ending,
      policy: spec.policy,
      driverInfo: spec.server.register?.ironic && (driverInfo ?? {}),
      driverInfoFor: ironicFingerprint(spec.server),
      foundNewerAtMs: member.foundNewerAtMs,
      retry: member.owed === 'retry' ? { adopt: state.consent.adopt } : undefined,
    };
    member.owed = undefined;
    data.news = true;
    if (await signalIfOpen(memberRef(spec.name, Number(slot)), poolOrderSignal, order)) return;
    member.state = 'unconfirmed';
    data.censusAtMs = 0;
  });
  await Promise.all(signals);
}
