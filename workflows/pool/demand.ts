// What a pool's leases need of it, as a pure function of its members and its queue. It is worked out afresh at every
// turn: a member that is being built belongs to no lease, and the first member to be Ready goes to the first lease.
import type { Purpose } from '../../protocol/ledger.js';
import { membersByLease, type LeaseBook, type PoolLease } from './leases.js';
import { awaitsQuota, isIdle, isLeasable, isLeaving, listMembers, type SlottedMember } from './members.js';

export interface Demand {
  /** How many members are leased, or are needed by the waiting leases that fit. */
  machines: number;
  /** The waiting leases, in order. */
  places: Place[];
  /** The slots of the members that waiting leases count on. */
  earmarked: ReadonlySet<number>;
}

/** A waiting lease's place in the queue. */
export interface Place {
  lease: PoolLease;
  /** How many members the lease has yet to be assigned. */
  missing: number;
  /**
   * Why nothing is set aside for the lease:
   * - `full`: it, or an earlier lease, does not fit into the pool.
   * - `taken`: a member that it names is not to be had.
   * - `behind`: an earlier group has no quota yet, and would only take whatever was built.
   */
  heldUp?: 'full' | 'taken' | 'behind';
  idle: SlottedMember[];
  building: SlottedMember[];
  awaitingQuota: SlottedMember[];
  /** The members to start. A slot is given only for a member that is asked for by name. */
  toStart: { slot?: number; purpose?: Purpose }[];
}

export interface DemandRules {
  /** `replicas`, or `scaling.max`. */
  capacity: number;
  /** The pool has `scaling`. */
  scales: boolean;
  /** The fingerprint of the spec's template. */
  template: string;
  isOutdated(member: SlottedMember): boolean;
}

export const NO_DEMAND: Demand = { machines: 0, places: [], earmarked: new Set() };

export function measureDemand(book: LeaseBook, rules: DemandRules): Demand {
  const all = listMembers(book.members);
  const leased = all.filter((member) => member.lease && !isLeaving(member)).length;
  const places = admit(book, rules.capacity - leased - all.filter(takesUpRoom).length, rules.capacity);

  const admitted = places.filter(({ heldUp }) => !heldUp);
  const named = new Set(admitted.flatMap(({ lease }) => lease.named ?? []));
  const preference = (a: SlottedMember, b: SlottedMember): number =>
    // The member that was released last goes first, so that the others can reach their idle timeout.
    Number(rules.isOutdated(a)) - Number(rules.isOutdated(b)) || (b.idleSinceMs ?? 0) - (a.idleSinceMs ?? 0);
  const leasable = all.filter(isLeasable).sort(preference);
  const shared = supplyOf(leasable.filter(({ slot }) => !named.has(slot)));
  const reservedGroups = new Set(leasable.filter((it) => !awaitsQuota(it)).map(({ purpose }) => purpose?.group?.id));

  let isBehindGroup = false;
  for (const place of admitted) {
    const { named: slots } = place.lease;
    fill(place, slots ? supplyOf(leasable.filter(({ slot }) => slots.includes(slot))) : shared);
  }
  const served = admitted.filter(({ heldUp }) => !heldUp);
  return {
    machines: served.reduce((sum, place) => sum + roomNeededBy(place), leased),
    places,
    earmarked: new Set(served.flatMap((place) => earmarkedFor(place).map(({ slot }) => slot))),
  };

  function fill(place: Place, supply: Supply): void {
    // A pool of a fixed size wants all its members anyway, so it takes their quota one by one.
    const isGroup = rules.scales && place.lease.count > 1;
    const { missing, lease } = place;
    const coming = lease.oversized ? 0 : Math.min(missing, supply.idle.length + supply.building.length);
    const lacking = missing - coming;
    if (lacking > 0 && isBehindGroup) return void (place.heldUp = 'behind');

    place.idle = supply.idle.splice(0, coming);
    place.building = supply.building.splice(0, coming - place.idle.length);
    if (lacking === 0) return;
    const current = supply.awaitingQuota.filter(({ template }) => template === rules.template);
    const suitable = isGroup ? groupFor(lacking, current, reservedGroups) : singlesIn(current);
    const asking = Math.min(lacking, roomNeededBy(place));
    place.awaitingQuota = suitable.slice(0, asking);
    supply.awaitingQuota = supply.awaitingQuota.filter((member) => !place.awaitingQuota.includes(member));
    place.toStart = membersToStart(place, book, lacking, isGroup).slice(0, asking - place.awaitingQuota.length);
    isBehindGroup ||= isGroup && !lease.oversized;
  }
}

/** A group that exceeds the project's whole limit holds up nobody. It keeps a single member asking, in case the limit is raised. */
function roomNeededBy({ lease, missing }: Place): number {
  return lease.oversized ? 1 : missing;
}

export function earmarkedFor({ idle, building, awaitingQuota }: Place): SlottedMember[] {
  return [...idle, ...building, ...awaitingQuota];
}

/** No amount of waiting would let the pool serve the lease. */
export function exceedsCapacity({ members }: LeaseBook, { count, named }: PoolLease, capacity: number): boolean {
  return count > capacity || (named ?? []).some((slot) => slot >= capacity && !members[slot]);
}

/** The member cannot be leased, and will not make way soon. */
function takesUpRoom(member: SlottedMember): boolean {
  if (isLeaving(member)) return member.reason === 'DeleteStuck' || member.keepsFailed === true;
  return !member.lease && !isLeasable(member) && (!member.used || member.paused === true);
}

/** Leases are admitted in order while they fit. Only a lease that waits for a named member lets later leases pass. */
function admit(book: LeaseBook, freeRoom: number, capacity: number): Place[] {
  const assigned = membersByLease(book.members);
  const wantedByName = new Set<number>();
  let room = freeRoom;
  return (book.leases ?? []).flatMap((lease): Place[] => {
    const missing = lease.count - (assigned.get(lease.uid)?.length ?? 0);
    if (lease.granted || lease.inDoubt || missing <= 0 || exceedsCapacity(book, lease, capacity)) return [];
    const place: Place = { lease, missing, idle: [], building: [], awaitingQuota: [], toStart: [] };
    const isTaken = (slot: number): boolean => {
      const member = book.members[slot];
      if (member?.lease === lease.uid) return false;
      return wantedByName.has(slot) || (member !== undefined && (!!member.lease || takesUpRoom({ ...member, slot })));
    };
    if (lease.named?.some(isTaken)) place.heldUp = 'taken';
    else if ((room -= roomNeededBy(place)) < 0) place.heldUp = 'full';
    for (const slot of lease.named ?? []) wantedByName.add(slot);
    return [place];
  });
}

type Supply = Pick<Place, 'idle' | 'building' | 'awaitingQuota'>;

function supplyOf(leasable: SlottedMember[]): Supply {
  return {
    idle: leasable.filter(isIdle),
    building: leasable.filter((member) => !isIdle(member) && !awaitsQuota(member)),
    awaitingQuota: leasable.filter(awaitsQuota),
  };
}

/** A spare serves too, until it turns out that it has to wait. The ledger would then serve it last. */
function singlesIn(awaitingQuota: SlottedMember[]): SlottedMember[] {
  return [
    ...awaitingQuota.filter(({ purpose }) => purpose?.need === 'lease' && !purpose.group),
    ...awaitingQuota.filter(({ purpose, state }) => purpose?.need === 'spare' && state !== 'waiting'),
  ];
}

/**
 * The members of a group that asks the ledger for just what is lacking. A group of another size serves too while the
 * ledger's answer is not in from all its members, as some of them may count as building already.
 */
function groupFor(lacking: number, awaiting: SlottedMember[], reserved: ReadonlySet<unknown>): SlottedMember[] {
  const found = awaiting.find(({ state, purpose: { group } = {} }) => {
    return group && (group.size === lacking || reserved.has(group.id) || state !== 'waiting');
  });
  return found ? awaiting.filter(({ purpose }) => purpose?.group?.id === found.purpose?.group?.id) : [];
}

function membersToStart(place: Place, { members }: LeaseBook, lacking: number, isGroup: boolean): Place['toStart'] {
  const { lease, building, awaitingQuota } = place;
  // A group that is wider than the pool may build at once draws on the quota that its first members have reserved.
  const id = [...awaitingQuota, ...building].find(({ purpose }) => purpose?.group)?.purpose?.group?.id ?? lease.uid;
  const purpose: Purpose = { need: 'lease', group: isGroup ? { id, size: lacking } : undefined };
  if (!lease.named) return Array.from({ length: lacking }, () => ({ purpose }));
  const covered = new Set(earmarkedFor(place).map(({ slot }) => slot));
  return lease.named
    .filter((slot) => !covered.has(slot) && members[slot]?.lease !== lease.uid)
    .map((slot) => ({ slot, purpose }));
}
