// Keeps the members of a pool with `availabilityZone: {spread}` even across its zones. Other members have no `zone`.

interface Zoned {
  zone?: string;
}

export type ZoneCounts = Map<string | undefined, number>;

export function countByZone(all: readonly Zoned[]): ZoneCounts {
  const counts: ZoneCounts = new Map();
  for (const { zone } of all) addToZone(counts, zone, 1);
  return counts;
}

export function addToZone(counts: ZoneCounts, zone: string | undefined, change: number): void {
  counts.set(zone, (counts.get(zone) ?? 0) + change);
}

/**
 * Takes `count` items, and none from a tier before the tiers ahead of it are empty. Within a tier it takes from the zone
 * that is the fullest among `all`, and between equals the earlier item.
 */
export function takeEvenly<T extends Zoned>(tiers: readonly T[][], count: number, all: readonly Zoned[]): T[] {
  const counts = countByZone(all);
  const sizeOf = ({ zone }: Zoned): number => counts.get(zone) ?? 0;
  const taken: T[] = [];
  for (const tier of tiers) {
    const places = new Map(tier.map((item, place) => [item, place]));
    const queues = new Map(
      [...countByZone(tier).keys()].map((zone) => [zone, tier.filter((it) => it.zone === zone).reverse()]),
    );
    while (taken.length < count) {
      const heads = [...queues.values()].flatMap((queue) => queue.slice(-1));
      const [next] = heads.sort((a, b) => sizeOf(b) - sizeOf(a) || (places.get(a) ?? 0) - (places.get(b) ?? 0));
      if (!next) break;
      queues.get(next.zone)?.pop();
      addToZone(counts, next.zone, -1);
      taken.push(next);
    }
  }
  return taken;
}
