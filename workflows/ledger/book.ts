// The ledger's decisions. They are pure, and change only the book that they are given.
import { addAmounts, findShortages, type Amounts, type Shortage, type Usage } from '../../model/quota.js';
import type { Hold } from '../../protocol/ledger.js';

/** Enough to cover any call that is still on its way. One later than that is caught as an unclaimed hold. */
const REMEMBERED_RELEASES = 2000;

export interface Book {
  /** Granted and waiting, in order of arrival. */
  holds: Hold[];
  /** Released, but perhaps not yet in the usage that was last read. */
  spent: Amounts;
  released: string[];
  /** Owners, the next to be served first. */
  turns: string[];
  /** When each hold was first seen without a holder that claims it. */
  unclaimedSinceMs: Record<string, number>;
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
}

/** A reading covers what was spent before it began, and nothing later. */
export function settle(book: Book, spentBeforeReading: Amounts): void {
  book.spent = addAmounts(book.spent, spentBeforeReading, -1);
}

/** Releases the holds that nobody has claimed for longer than their grace. */
export function reapUnclaimed(book: Book, unclaimed: readonly string[], nowMs: number): void {
  const since = Object.fromEntries(unclaimed.map((id) => [id, book.unclaimedSinceMs[id] ?? nowMs]));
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

export interface Round {
  granted: Hold[];
  /** Why each of the others still waits. */
  shortages: Map<string, Shortage[]>;
}

/**
 * Serves the waiting holds, one for each owner in turn. One that does not fit keeps later ones from what it lacks,
 * so that small servers cannot starve a large one; but one too big for the whole limit steps aside.
 */
export function serve(book: Book, usage: Usage): Round {
  const round: Round = { granted: [], shortages: new Map() };
  const queues = new Map(book.turns.map((owner): [string, Hold[]] => [owner, []]));
  for (const hold of book.holds) if (!hold.granted) queues.get(hold.owner)?.push(hold);
  let reserved = addAmounts(grantedAmounts(book.holds), book.spent);
  const awaited: Shortage[] = [];

  // A Map's iterator also visits what is put back at its end.
  for (const [owner, queue] of queues) {
    for (let hold = queue.shift(); hold; hold = queue.shift()) {
      const { amounts } = hold;
      const lacking = findShortages(amounts, usage, reserved);
      const ahead = awaited.filter(({ dimension }) => amounts[dimension]);
      if (lacking.length > 0 || ahead.length > 0) {
        round.shortages.set(hold.id, lacking.length > 0 ? lacking : ahead);
        const tooBig = lacking.some(({ needed, limit }) => needed > (limit ?? Infinity));
        if (!tooBig && ahead.length === 0) awaited.push(...lacking);
        continue;
      }
      hold.granted = true;
      round.granted.push(hold);
      reserved = addAmounts(reserved, amounts);
      book.turns = [...book.turns.filter((other) => other !== owner), owner];
      queues.delete(owner);
      queues.set(owner, queue);
      break;
    }
  }
  return round;
}
