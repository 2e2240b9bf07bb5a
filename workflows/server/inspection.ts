// What a workflow asks of a look at its built server, and how it records the answer.
import type { Expectation, Inspection } from '../../activities/index.js';
import type { Cause } from '../../model/reasons.js';
import type { Address, Drift } from '../../model/status.js';
import { canonicalJson, templateFingerprint } from '../../protocol/fingerprint.js';
import { assign } from '../runtime/assign.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { addressPartOf } from './parts/survey.js';
import type { Attempt, ServerContext, ServerData } from './state.js';

/** False only for histories of the first release, which saw a server's addresses once, and nothing else but its status. */
export function comparesWithCloud(): boolean {
  return patchedInFormat2('compare-with-cloud');
}

export function expectationOf({ spec, data }: ServerContext, attempt: Attempt): Expectation {
  const { image, flavor, networks, securityGroups, keyName, availabilityZone, metadata, tags, bootVolume } =
    spec.server;
  const wanted = {
    // An imported server keeps its name and its boot disk.
    name: attempt.imported ? undefined : spec.name,
    image,
    flavor,
    networks,
    securityGroups,
    keyName,
    availabilityZone,
    metadata,
    tags,
    bootVolume: attempt.imported ? undefined : bootVolume,
  };
  const { volume, address } = attempt.created;
  const addressPart = addressPartOf(data);
  return {
    attempt: attempt.id,
    wanted: attempt.template === templateFingerprint(spec.server) ? wanted : undefined,
    choice: attempt.choice?.label,
    imageId: attempt.imageId ?? attempt.resolved?.imageId,
    volumeId: volume?.id,
    floatingIp: addressPart ? { id: addressPart.id, isPart: true } : address && { id: address.id },
    parts: data.parts && (data.parts.matched ?? []),
  };
}

export function recordInspection(server: ServerContext, attempt: Attempt, inspection: Inspection): void {
  const { digest, addresses, addressLoss: loss, drift, imageId, newerFloatingIpId } = inspection;
  const { progress } = server;
  if (newerFloatingIpId) attempt.created.address = { id: newerFloatingIpId };
  recordAddresses(server, attempt, addresses);

  const before = attempt.lostAddress?.loss;
  attempt.lostAddress = loss && { loss, id: addressPartOf(server.data)?.id ?? attempt.created.address?.id };
  if (loss && loss !== before) progress.addEvent(lostAddressCause(attempt).message, 'AddressLost');
  if (canonicalJson(drift) !== canonicalJson(attempt.drift ?? [])) progress.addEvent(describeDrift(drift));
  assign(attempt, { digest, imageId, drift: drift.length > 0 ? drift : undefined });
}

function recordAddresses({ progress }: ServerContext, attempt: Attempt, addresses: Address[]): void {
  const before = (attempt.addresses ?? []).map(({ address }) => address);
  const now = addresses.map(({ address }) => address);
  attempt.addresses = addresses;
  const hasNew = now.some((address) => !before.includes(address));
  if (!hasNew && now.length === before.length) return;
  noteAddressChange(attempt, { tellRegistries: hasNew });
  progress.addEvent(`Its addresses are now: ${now.join(', ') || 'none'}.`);
}

export function noteAddressChange(attempt: Attempt, { tellRegistries = false } = {}): void {
  attempt.addressChanges = (attempt.addressChanges ?? 0) + 1;
  if (tellRegistries) for (const registration of attempt.registrations) registration.done = false;
}

/** The attempt keeps the addresses of a server that is gone, for its registries, but they may be another's by now. */
export function shownAddresses({ attempt, unhealthy }: ServerData): Address[] | undefined {
  return unhealthy?.cause.reason === 'ServerGone' ? [] : attempt?.addresses;
}

export function lostAddressCause({ lostAddress, created }: Attempt): Cause {
  const { loss = 'gone', id } = lostAddress ?? {};
  const what = { gone: 'released', detached: 'detached', moved: 'moved to another port' }[loss];
  const message = `The server's floating IP was ${what}, and not by Muster.`;
  if (loss !== 'moved') return { reason: 'AddressLost', message };
  const orAnother = ` To leave it there and get another, run: openstack floating ip set --description released ${id}.`;
  const remedy = `To have it back, run: openstack floating ip unset --port ${id}.${created.address ? orAnother : ''}`;
  return { reason: 'AddressLost', message, remedy };
}

function describeDrift(drift: Drift[]): string {
  if (drift.length === 0) return 'The server matches its spec again.';
  return `The server differs from its spec in ${drift.map(({ key }) => key).join(', ')}. Muster leaves it as it is.`;
}
