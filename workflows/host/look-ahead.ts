// Before a step that cannot be taken back, a host asks whether Ironic would allow the steps after it.
import { diagnose, type Cause } from '../../model/reasons.js';
import type { HostSpec } from '../../model/spec.js';
import { tryBriefly } from '../runtime/activities.js';
import { AttemptFailed } from '../runtime/failures.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { mayDoHarm, mayLoseDisks, type Change } from './decide.js';
import { hostRequestOf } from './observe.js';
import type { HostContext } from './state.js';

const SUMMARY = 'Check that Ironic allows what follows';

export async function requireNoObstacle(host: HostContext, change: Change): Promise<void> {
  const { node } = host.data;
  if (host.intent.ending || !node || !mayDoHarm(change, node) || !looksAhead()) return;
  const obstacle = await host.call(SUMMARY, (activities) =>
    activities.findObstacle({ ...hostRequestOf(host), uuid: node.uuid }),
  );
  if (!obstacle) return;
  if (!mayLoseDisks(change)) throw new AttemptFailed(obstacle);
  // A consent that waited would erase the machine on the day that the obstacle is lifted, whenever that is.
  host.restartIfInterrupted();
  host.intent.withdrawConsentToReplace();
  const remedy = `It needs --replace again once this is mended. ${diagnose(obstacle).remedy}`;
  throw new AttemptFailed({ ...obstacle, remedy, needsPerson: true, doomed: true });
}

/** For a spec that is yet to be taken. If Ironic does not answer, the check before the undeploy decides. */
export function tryToFindObstacle(host: HostContext, spec: HostSpec): Promise<Cause | undefined> | undefined {
  if (!host.knownPin || !host.data.node?.stamped || !looksAhead()) return undefined;
  return tryBriefly(SUMMARY, (activities) => activities.findObstacle(hostRequestOf(host, spec)));
}

function looksAhead(): boolean {
  return patchedInFormat2('look-ahead');
}
