// The ledger's decisions. They are pure, and change only the book that they are given.
import {
  addAmounts,
  exceedsWholeLimit,
  findShortages,
  type Amounts,
  type Shortage,
  type Usage,
} from '../../model/quota.js';
import type { Hold } from '../../protocol/ledger.js';

/** Enough to cover any call that is still on its way. A reservation that comes later still is released as orphaned. */
const REMEMBERED_RELEASES = 2000;

export interface Book {
  /** Granted and waiting, in order of arrival. */
  holds: Hold[];
  /** Quota that was released, but that the last reading of the usage may not count yet. */
  spent: Amounts;
  /** The ids of recently released holds, which are never granted again. */
  released: string[];
  /** Owners, in the order in which they will be served. */
  turns: string[];
  /** When each orphaned hold was first seen. A hold is orphaned if no open workflow has it in its memo. */
  unclaimedSinceMs: Record<string, number>;
  /** By the id of a group that was granted: the quota that is set aside for its holds that have yet to come. */
  groups?: Record<string, { left: number; amounts: Amounts }>;
}

export function emptyBook(): Book {
  return { holds: [], spent: {}, released: [], turns: [], unclaimedSinceMs: {} };
}

export function addHolds(book: Book, holds: readonly Hold[]): void {
  const known = new Set([...book.released, ...book.holds.map(({ id }) => id)]);
  for (const hold of holds) {
    if (known.has(hold.id)) continue;
    known.add(hold.id);
    book.holds.push({ ...hold });
    if (!book.turns.includes(hold.owner)) book.turns.push(hold.owner);
  }
}

export function releaseHolds(book: Book, ids: readonly string[]): void {
  const releasing = new Set(ids);
  book.spent = addAmounts(book.spent, grantedAmounts(book.holds.filter(({ id }) => releasing.has(id))));
  book.holds = book.holds.filter(({ id }) => !releasing.has(id));
  book.released = [...new Set([...book.released, ...ids])].slice(-REMEMBERED_RELEASES);
  const owners = new Set(book.holds.map(({ owner }) => owner));
  book.turns = book.turns.filter((owner) => owners.has(owner));
  // What is set aside lasts only as long as a hold of the group, so that a group which falls apart leaks nothing.
  for (const id in book.groups) if (!book.holds.some(({ group }) => group?.id === id)) delete book.groups[id];
}

/** A reading of the usage counts what was spent before the reading began, and nothing later. */
export function clearSpent(book: Book, spentBeforeReading: Amounts): void {
  book.spent = addAmounts(book.spent, spentBeforeReading, -1);
}

/** Releases the holds that have been orphaned for longer than their grace. */
export function releaseOrphaned(book: Book, orphaned: readonly string[], nowMs: number): void {
  const since = Object.fromEntries(orphaned.map((id) => [id, book.unclaimedSinceMs[id] ?? nowMs]));
  const expired = book.holds.filter(({ id, graceMs }) => nowMs - (since[id] ?? Infinity) >= graceMs);
  book.unclaimedSinceMs = since;
  releaseHolds(
    book,
    expired.map(({ id }) => id),
  );
}

export function grantedAmounts(holds: readonly Hold[]): Amounts {
  return holds.reduce((total: Amounts, hold) => (hold.granted ? addAmounts(total, hold.amounts) : total), {});
}

/** The granted holds, and what is set aside for the rest of their groups. */
export function reservedAmounts({ holds, groups = {} }: Book): Amounts {
  return Object.values(groups).reduce(
    (sum, { left, amounts }) => addAmounts(sum, amounts, left),
    grantedAmounts(holds),
  );
}

export interface Round {
  granted: Hold[];
  /** By hold id: why each hold that was not granted still waits. */
  shortages: Map<string, Shortage[]>;
}

/** Spares come last, and get nothing while a lease waits for quota. */
export function serve(book: Book, usage: Usage): Round {
  const round: Round = { granted: [], shortages: new Map() };
  const waiting = book.holds.filter(({ granted }) => !granted);
  const awaited: Shortage[] = [];
  serveInTurn(
    book,
    usage,
    waiting.filter(({ need }) => need !== 'spare'),
    awaited,
    round,
  );

  const spares = waiting.filter(({ need }) => need === 'spare');
  const [forLease] = heldUpLeaseHolds(book, round.shortages);
  if (!forLease) serveInTurn(book, usage, spares, awaited, round);
  else for (const { id } of spares) round.shortages.set(id, round.shortages.get(forLease.id) ?? []);
  return round;
}

/** The holds for leases that would be granted if others used less. */
export function heldUpLeaseHolds(book: Book, shortages: Round['shortages']): Hold[] {
  return book.holds.filter(
    ({ id, need, granted }) => need === 'lease' && !granted && shortages.get(id)?.some(exceedsWholeLimit) === false,
  );
}

/**
 * Serves the holds, one for each owner in turn. If a hold does not fit, later holds get none of the quota that it lacks,
 * so that small servers cannot starve a large server. A group holds up nobody, and nor does a hold that exceeds the whole limit.
 */
function serveInTurn(book: Book, usage: Usage, holds: Hold[], awaited: Shortage[], round: Round): void {
  const queues = new Map(book.turns.map((owner): [string, Hold[]] => [owner, []]));
  for (const hold of holds) queues.get(hold.owner)?.push(hold);
  let reserved = addAmounts(reservedAmounts(book), book.spent);

  // A Map's iterator also visits what is put back at its end.
  for (const [owner, queue] of queues) {
    for (let hold = queue.shift(); hold; hold = queue.shift()) {
      const amounts = furtherAmounts(book, hold);
      const lacking = findShortages(amounts, usage, reserved);
      const ahead = awaited.filter(({ dimension }) => amounts[dimension]);
      if (lacking.length > 0 || ahead.length > 0) {
        round.shortages.set(hold.id, lacking.length > 0 ? lacking : ahead);
        const holdsUpNobody = hold.group !== undefined || lacking.some(exceedsWholeLimit);
        if (!holdsUpNobody && ahead.length === 0) awaited.push(...lacking);
        continue;
      }
      grant(book, hold);
      round.granted.push(hold);
      reserved = addAmounts(reserved, amounts);
      book.turns = [...book.turns.filter((other) => other !== owner), owner];
      queues.delete(owner);
      queues.set(owner, queue);
      break;
    }
  }
}

/** What granting the hold adds to the reserved quota. The first hold of a group reserves for all of the group. */
function furtherAmounts({ groups }: Book, { amounts, group }: Hold): Amounts {
  if (!group) return amounts;
  return groups?.[group.id]?.left ? {} : addAmounts({}, amounts, group.size);
}

function grant(book: Book, hold: Hold): void {
  hold.granted = true;
  if (!hold.group) return;
  const groups = (book.groups ??= {});
  const { id, size } = hold.group;
  groups[id] = { left: (groups[id]?.left || size) - 1, amounts: hold.amounts };
}
