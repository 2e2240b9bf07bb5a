// Ironic may have forgotten a node while no workflow was open. Then only an earlier run's memo knows that the machine is in use.
import type { Activities, EarlierHostRun } from '../../activities/index.js';
import { assign } from '../runtime/assign.js';
import { discoverBeforeEnding } from '../runtime/discover-before-ending.js';
import { withdrawConsent } from './newer-node.js';
import type { HostContext } from './state.js';

const SUMMARY = 'See what earlier runs knew';

export async function discover(host: HostContext): Promise<void> {
  restoreFromEarlierRun(host, await host.call(SUMMARY, readEarlierRunOf(host)));
}

export async function discoverForRemoval(host: HostContext): Promise<void> {
  const earlierRun = await discoverBeforeEnding(host, SUMMARY, readEarlierRunOf(host));
  if (earlierRun) restoreFromEarlierRun(host, earlierRun);
}

function readEarlierRunOf({ spec, ref }: HostContext): (activities: Activities) => Promise<EarlierHostRun> {
  return (activities) => activities.readEarlierHostRun(spec.cloud, ref);
}

function restoreFromEarlierRun(host: HostContext, { pin, uuid, deployed, hold, reset }: EarlierHostRun): void {
  if (reset) withdrawConsent(host, 'The workflow was reset.');
  assign(host.data, { uuid, deployed });
  host.setPin(pin);
  // Taking over a terminated run's permit frees that permit sooner than the ledger would.
  if (hold) host.reservation.open({ ...hold, granted: false });
}
