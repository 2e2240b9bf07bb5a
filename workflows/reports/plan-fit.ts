// How many servers there is room for, by the ledger's own arithmetic.
import type { QuotaSnapshot } from '../../activities/index.js';
import { addAmounts, exceedsWholeLimit, findShortages, type Amounts, type Dimension } from '../../model/quota.js';
import type { PlanItem } from '../../model/reports.js';

export interface Demand {
  item: PlanItem;
  wanted: number;
  /** What each new server takes, and what each server that goes gives back. */
  amounts: Amounts;
  formerAmounts: Amounts;
  /** An old server may only go once its replacement is ready. */
  mustSurge: boolean;
}

/** Gives each item its `fit`. The items share one project's quota, and earlier items come first. */
export function fitAll(demands: readonly Demand[], quota: QuotaSnapshot): void {
  let reserved = quota.reserved;
  for (const { item, formerAmounts } of demands) reserved = addAmounts(reserved, formerAmounts, -item.delete);
  reserved = addAmounts(reserved, awaitedByOthers(demands, { ...quota, reserved }));

  for (const { item, wanted, amounts, formerAmounts, mustSurge } of demands) {
    const limitedBy = new Set<Dimension>();
    /** Builds up to `count`, each in place of what `freed` gives back, and says how many did not fit. */
    const build = (count: number, freed: Amounts): number => {
      for (let built = 0; built < count; built++) {
        const afterwards = addAmounts(reserved, freed, -1);
        const shortages = findShortages(amounts, quota.usage, mustSurge ? reserved : afterwards);
        for (const { dimension } of shortages) limitedBy.add(dimension);
        if (shortages.length > 0) return count - built;
        reserved = addAmounts(afterwards, amounts);
      }
      return 0;
    };
    const uncreated = build(item.create, {});
    const unreplaced = build(item.replace, formerAmounts);
    if (unreplaced > 0 && mustSurge) {
      item.notes.push('The rollout has no room to build before it deletes. Raise the quota or policy.maxUnavailable.');
    }
    item.fit = { wanted, fits: wanted - uncreated - unreplaced, limitedBy: [...limitedBy] };
  }
}

/** A hold that is already waiting gets what it lacks first, unless it is too big for the whole limit. */
function awaitedByOthers(demands: readonly Demand[], { holds, usage, reserved }: QuotaSnapshot): Amounts {
  const planned = new Set(demands.map(({ item }) => item.ref));
  let awaited: Amounts = {};
  for (const { owner, amounts } of holds) {
    const shortages = findShortages(amounts, usage, reserved);
    if (planned.has(owner) || shortages.some(exceedsWholeLimit)) continue;
    const lacking = Object.fromEntries(shortages.map(({ dimension, needed }) => [dimension, needed]));
    awaited = addAmounts(awaited, shortages.length > 0 ? lacking : amounts);
  }
  return awaited;
}
