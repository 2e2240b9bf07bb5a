// What a host knows of its node.
import type { HostRequest } from '../../activities/index.js';
import type { HostSpec } from '../../model/spec.js';
import { isDeployed, type NodeObservation } from '../../protocol/host.js';
import { AttemptFailed } from '../runtime/failures.js';
import type { Situation } from './decide.js';
import { distrustOutdatedConsent } from './newer-node.js';
import type { HostContext } from './state.js';

export function situationOf({ spec, intent, data: { node, deployed, staleSecrets } }: HostContext): Situation {
  return { spec, consent: intent.consent, node, deployed, staleSecrets };
}

export function hostRequestOf({ pin, intent, data }: HostContext, spec: HostSpec = intent.spec): HostRequest {
  // Inline user data can be long, and only a deploy needs it.
  const withoutUserData = { ...spec, userData: typeof spec.userData === 'object' ? spec.userData : undefined };
  return {
    pin,
    spec: withoutUserData,
    uuid: data.uuid,
    adopt: intent.consent.adopt,
    inspectedAt: data.hardware?.inspectedAt,
  };
}

export async function readNode(host: HostContext): Promise<void> {
  recordObservation(host, await host.call('Read the node', (activities) => activities.readHost(hostRequestOf(host))));
}

export function recordObservation(host: HostContext, { node, conflict, sameMachine, hardware }: NodeObservation): void {
  const { data, intent, progress } = host;
  if (data.node?.stamped && !node && !intent.ending) progress.addEvent(`Ironic no longer has node ${data.node.uuid}.`);
  distrustOutdatedConsent(host, node);
  data.node = node;
  // Work on another owner's node is not this host's to judge. The wait for that work keeps its deadline even so.
  if (!node?.stamped && !node?.moving && !node?.switchingPower) data.ironicWork = undefined;
  if (node?.stamped) data.uuid = node.uuid;
  if (node?.stamped && node.addresses) data.hasPorts = true;
  if (hardware && !conflict) data.hardware = hardware;

  const isInUse = node && (isDeployed(node) || node.adoptOnly);
  if (node?.stamped && isInUse) data.deployed = { image: node.image };
  else if (node && (!data.deployed || data.deployed.foreign)) {
    data.deployed = isInUse && (sameMachine || !conflict) ? { image: node.image, foreign: true } : undefined;
  }
  if (conflict && !intent.ending) throw new AttemptFailed(conflict);
}
