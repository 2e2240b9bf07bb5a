// What a workflow last saw of its server. The audit works out the same from its lists, and nudges the workflow on a difference.
import type { Address } from '../model/status.js';
import { fingerprint } from './fingerprint.js';

/** What has become of a server's own floating IP, if the server has none any more. `moved` is to another port. */
export type AddressLoss = 'gone' | 'detached' | 'moved';

export interface Sighting {
  /** A fingerprint of all that a spec can ask of a server and its boot volume, but for the addresses. */
  digest: string;
  addresses: Address[];
  addressLoss?: AddressLoss;
}

/** For the memo. A floating IP that is gone shows in the addresses alone, as its id is soon forgotten. */
export function sightingKey({ digest, addresses, addressLoss }: Sighting): string {
  const shown = addresses.map(({ network, address, type }) => `${network} ${address} ${type}`).sort();
  return fingerprint([digest, shown, addressLoss === 'gone' ? undefined : addressLoss]);
}

/** Short, as a pool carries one for each of up to 10,000 members. */
export function imageKey(imageId: string): string {
  return fingerprint(imageId).slice(-8);
}
