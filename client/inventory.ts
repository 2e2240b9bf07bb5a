// `muster inventory`: every server, and the address at which to reach it.
import { isIP } from 'node:net';
import type { Labels } from '../model/labels.js';
import type { Address } from '../model/status.js';
import type { ServerMemo } from '../protocol/memo.js';
import { quoted } from '../protocol/search-attributes.js';
import { hasCode, MusterError } from './errors.js';
import { findRuns, inOrder, listRecorded, scopeOf, type Listed, type ListOptions, type Recorded } from './list.js';
import { targetOf } from './refs.js';
import { lacksListing, ownedIn, queryStatus, type RunInfo } from './status.js';
import type { Temporal } from './temporal.js';

export interface InventoryOptions {
  /** Only servers with these labels, such as `env=prod,team!=web`. A member has its pool's labels. */
  selector?: string;
  cloud?: string;
  /** Only the members of the pool with this name. */
  pool?: string;
  /** These three narrow down which address becomes an entry's `address`. */
  addressType?: 'floating' | 'fixed';
  ipVersion?: 4 | 6;
  /** A floating IP counts as being on the network of the port that it is bound to. */
  network?: string;
}

export interface InventoryEntry {
  ref: string;
  name: string;
  /** Only a server that is `ready` or `unhealthy` has addresses. Those of any other may be somebody else's. */
  state: 'ready' | 'unhealthy' | 'building' | 'failed' | 'deleting' | 'gone' | 'unmanaged';
  /** A paused workflow notices no change of its server. */
  paused: boolean;
  /** Floating before fixed, and IPv4 before IPv6. Absent if no address suits the options. */
  address?: string;
  addresses: Address[];
  cloud: string;
  pool?: string;
  zone?: string;
  image?: string;
  flavor?: string;
  serverId?: string;
  /** The reference of the lease that holds this member. */
  lease?: string;
  labels: Labels;
}

/** Longer than a list may take, with room for a clock that is off. */
const RECENT_MS = 3 * 60_000;

export async function readInventory(temporal: Temporal, options: InventoryOptions): Promise<InventoryEntry[]> {
  checkChoice(options);
  const { selector, cloud, pool } = options;
  const servers: ListOptions = { kind: 'Server', members: true, selector, cloud, pool };
  const recorded = await listRecorded(temporal, servers, () => recentlyContinued(temporal, servers));
  const asked = await askUnlisted(temporal, recorded);
  return inOrder(recorded.map(({ listed, run }) => entryOf(asked.get(listed.ref) ?? listed, ownedIn(run), options)));
}

function checkChoice({ addressType = 'fixed', ipVersion = 4 }: InventoryOptions): void {
  if (!['floating', 'fixed'].includes(addressType))
    throw new MusterError('InvalidArgument', 'That is no addressType.', "Give 'floating' or 'fixed'.");
  if (![4, 6].includes(ipVersion)) throw new MusterError('InvalidArgument', 'That is no ipVersion.', 'Give 4 or 6.');
}

/** A workflow that continues as new while the pages of a list are read may be on none of them. */
function recentlyContinued(temporal: Temporal, servers: ListOptions): Promise<RunInfo[]> {
  const since = quoted(new Date(Date.now() - RECENT_MS).toISOString());
  return findRuns(temporal, `${scopeOf(servers)} AND ExecutionStatus = 'ContinuedAsNew' AND CloseTime > ${since}`);
}

/** Fails if any of them gives no answer, as an inventory with a hole in it would pass for a whole one. */
async function askUnlisted(temporal: Temporal, recorded: Recorded[]): Promise<Map<string, Listed>> {
  const unlisted = recorded.filter(({ run }) => !run.closeTime && lacksListing(run));
  const asked = new Map<string, Listed>();
  let failure: Error | undefined;
  await temporal.limit.map(unlisted, async ({ listed }) => {
    if (failure) return;
    try {
      asked.set(listed.ref, { ...listed, ...(await queryStatus(temporal, targetOf(listed.ref))) });
    } catch (error) {
      failure ??= incomplete(listed.ref, error as Error);
    }
  });
  if (failure) throw failure;
  return asked;
}

function incomplete(ref: string, cause: Error): Error {
  if (!hasCode(cause, 'NoWorker', 'TemporalError', 'NotFound')) return cause;
  const message = `The inventory would be incomplete: Temporal has no record of the addresses of ${ref}, and its workflow could not be asked. ${cause.message}`;
  const nextStep = `${cause.nextStep} After an upgrade, muster refresh puts all addresses on record.`;
  return new MusterError(cause.code, message, nextStep, {}, { cause });
}

function entryOf(listed: Listed, owned: ServerMemo | undefined, options: InventoryOptions): InventoryEntry {
  const { ref, name, paused, cloud, pool, zone, image, flavor, serverId, lease, labels = {} } = listed;
  const state = stateOf(listed, owned);
  const addresses = state === 'ready' || state === 'unhealthy' ? (listed.addresses ?? []).filter(isAddress) : [];
  const address = chooseAddress(addresses, options);
  return { ref, name, state, paused, address, addresses, cloud, pool, zone, image, flavor, serverId, lease, labels };
}

/** The phase alone would not do: a server that serves is Provisioning after any apply, and Blocked by a wrong password. */
function stateOf(listed: Listed, owned: ServerMemo | undefined): InventoryEntry['state'] {
  const { phase, deleting, keptUntil, addresses, problem } = listed;
  const troubles = [owned?.health, problem?.reason];
  if (phase === 'Terminated' || troubles.includes('ForeignOwner')) return 'unmanaged';
  if (deleting || phase === 'Deleting' || phase === 'Deleted') return 'deleting';
  if (troubles.includes('ServerGone')) return 'gone';
  // The memo has the server's id from the end of its build until its removal begins.
  if (!owned?.ids.server || !addresses)
    return keptUntil || phase === 'Failed' || phase === 'Backoff' ? 'failed' : 'building';
  return owned.health || phase === 'Degraded' || phase === 'Failed' ? 'unhealthy' : 'ready';
}

/** A cloud may send any text for an address. Node takes `fe80::1%h` for one, and ssh would expand the `%h`. */
function isAddress({ address }: Address): boolean {
  return isIP(address) !== 0 && !address.includes('%');
}

function chooseAddress(
  addresses: Address[],
  { addressType, ipVersion, network }: InventoryOptions,
): string | undefined {
  const suitable = addresses.filter(
    (each) =>
      (addressType ?? each.type) === each.type &&
      (ipVersion ?? isIP(each.address)) === isIP(each.address) &&
      (network ?? each.network) === each.network,
  );
  const best = suitable.find(({ type }) => type === 'floating') ?? suitable.find(({ address }) => isIP(address) === 4);
  return (best ?? suitable[0])?.address;
}
