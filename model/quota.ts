/** What a ledger counts. `hosts` are the nodes that one Ironic is working on; the rest are a project's quota. */
export type Dimension = 'cores' | 'ramMb' | 'instances' | 'ports' | 'floatingIps' | 'volumes' | 'gigabytes' | 'hosts';

export type Amounts = Partial<Record<Dimension, number>>;

/** A limit of null is unlimited. */
export type Usage = Partial<Record<Dimension, { limit: number | null; used: number }>>;

export interface QuotaLine {
  limit: number | null;
  used: number;
  reserved: number;
}

export interface Shortage extends QuotaLine {
  dimension: Dimension;
  needed: number;
}

export function entriesOf(amounts: Amounts): [Dimension, number][] {
  return (Object.entries(amounts) as [Dimension, number][]).filter(([, amount]) => amount !== 0);
}

export function addAmounts(total: Amounts, amounts: Amounts, times = 1): Amounts {
  const sum = { ...total };
  for (const [dimension, amount] of entriesOf(amounts)) sum[dimension] = (sum[dimension] ?? 0) + amount * times;
  return sum;
}

/** Where `needed` does not fit into limit − used − reserved. */
export function findShortages(needed: Amounts, usage: Usage, reserved: Amounts): Shortage[] {
  return entriesOf(needed).flatMap(([dimension, amount]) => {
    const { limit = null, used = 0 } = usage[dimension] ?? {};
    const line = { dimension, needed: amount, limit, used, reserved: reserved[dimension] ?? 0 };
    return limit !== null && used + line.reserved + amount > limit ? [line] : [];
  });
}

/** No amount of waiting makes room for this. */
export function exceedsWholeLimit({ needed, limit }: Shortage): boolean {
  return needed > (limit ?? Infinity);
}

export function describeAmounts(amounts: Amounts): string {
  return entriesOf(amounts)
    .map(([dimension, amount]) => `${dimension} ${amount}`)
    .join(', ');
}
