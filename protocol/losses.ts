// Which disks and addresses go with a server, by what its workflow has on record.
import type { PartKind } from '../model/parts.js';
import type { Destruction, DiskOrAddress, GoingMachine } from '../model/reports.js';
import type { Address, Part, Status } from '../model/status.js';
import type { ServerMemo } from './memo.js';

export const MAX_GOING_LISTED = 20;

const KINDS_OF_PARTS: Record<PartKind, DiskOrAddress['kind']> = {
  volume: 'dataVolume',
  port: 'fixedIp',
  address: 'floatingIp',
};

export interface ServerRecord extends Pick<Status, 'serverId' | 'addresses' | 'volumeId' | 'parts'> {
  owns?: ServerMemo;
}

/** `doomed` are the stable parts that would be deleted. Every other part is kept. */
export function destructionOfServer(
  machine: GoingMachine,
  { serverId, addresses = [], volumeId, parts = [], owns }: ServerRecord,
  doomed: readonly Part[],
): Destruction {
  const { ref } = machine;
  const ids = owns?.ids ?? {};
  const isDoomed = ({ id }: Part): boolean => doomed.some((part) => part.id === id);
  const ofPart = ({ kind, name, id }: Part): DiskOrAddress => ({
    ref,
    kind: KINDS_OF_PARTS[kind],
    name,
    ...(kind === 'volume' && { id }),
  });
  const ofAddress = ({ type, address }: Address): DiskOrAddress => ({
    ref,
    kind: type === 'fixed' ? 'fixedIp' : 'floatingIp',
    name: address,
  });
  const isLost = (address: Address): boolean => {
    const part = partWith(address, addresses, parts);
    // A floating IP that somebody else has attached is only detached.
    return part ? isDoomed(part) : address.type === 'fixed' || 'address' in ids;
  };
  const shown = new Set(addresses.map(({ address }) => address));
  const notShown = ({ kind, name }: Part): boolean => kind === 'volume' || !shown.has(name);

  // An imported server's boot volume is not Muster's, and stays.
  const root: DiskOrAddress[] = volumeId
    ? [{ ref, kind: 'bootVolume', id: volumeId }]
    : serverId && !('volume' in ids)
      ? [{ ref, kind: 'rootDisk' }]
      : [];
  return {
    going: [{ ...machine, ...(serverId && { serverId }) }],
    lost: [...root, ...doomed.filter(notShown).map(ofPart), ...addresses.filter(isLost).map(ofAddress)],
    kept: [
      ...parts.filter((part) => !isDoomed(part) && notShown(part)).map(ofPart),
      ...addresses.filter((address) => !isLost(address)).map(ofAddress),
    ],
  };
}

/** A port is named by its first address, and may have another of the other IP version. */
function partWith(wanted: Address, all: readonly Address[], parts: readonly Part[]): Part | undefined {
  const partNamed = ({ address }: Address): Part | undefined =>
    parts.find(({ kind, name }) => kind !== 'volume' && name === address);
  const siblings = all.filter(
    ({ type, network, version }) =>
      type === 'fixed' && wanted.type === 'fixed' && network === wanted.network && version !== wanted.version,
  );
  return [wanted, ...siblings].map(partNamed).find(Boolean);
}

/** Without the keys that would be empty. `total` counts all the machines that go. */
export function joinDestructions(all: readonly Destruction[], total = 0): Destruction {
  const going = all.flatMap((each) => each.going ?? []);
  const [lost, kept] = [all.flatMap((each) => each.lost ?? []), all.flatMap((each) => each.kept ?? [])];
  return {
    ...(going.length > 0 && { going }),
    ...(total > going.length && { goingUnlisted: total - going.length }),
    ...(lost.length > 0 && { lost }),
    ...(kept.length > 0 && { kept }),
  };
}
