// How many servers there is room for, by the ledger's own arithmetic.
import type { QuotaSnapshot, SpecFacts } from '../../activities/index.js';
import { addAmounts, exceedsWholeLimit, findShortages, type Amounts, type Dimension } from '../../model/quota.js';
import type { PlanItem } from '../../model/reports.js';

export interface Demand {
  item: PlanItem;
  wanted: number;
  /** What each new server takes, and what each server that goes gives back. */
  amounts: Amounts;
  formerAmounts: Amounts;
  /** What the new servers need, but the project's usage counts already: their stable parts. */
  counted?: Amounts;
  /** An old server may only go once its replacement is ready. */
  mustSurge: boolean;
  serverGroup?: SpecFacts['serverGroup'];
}

/** Gives each item its `fit`. The items share one project's quota and server groups, and earlier items come first. */
export function fitAll(demands: readonly Demand[], quota: QuotaSnapshot): void {
  let reserved = quota.reserved;
  for (const { item, formerAmounts } of demands) reserved = addAmounts(reserved, formerAmounts, -item.delete);
  for (const { item, counted = {} } of demands) reserved = addAmounts(reserved, counted, item.create > 0 ? -1 : 0);
  reserved = addAmounts(reserved, awaitedByOthers(demands, { ...quota, reserved }));
  const groupRoom = roomInServerGroups(demands);

  for (const { item, wanted, amounts, formerAmounts, mustSurge, serverGroup: group } of demands) {
    const limitedBy = new Set<Dimension>();
    /** Builds up to `count`, each perhaps in place of an old server, and says how many did not fit. */
    const build = (count: number, { replacing }: { replacing: boolean }): number => {
      const freedPlaces = Number(replacing && group?.hasFormer === true);
      for (let built = 0; built < count; built++) {
        const afterwards = addAmounts(reserved, replacing ? formerAmounts : {}, -1);
        const places = groupRoom.get(group?.id) ?? Infinity;
        const groupIsFull = places + (mustSurge ? 0 : freedPlaces) < 1;
        if (groupIsFull) item.limitedByServerGroup = group?.name;
        const shortages = findShortages(amounts, quota.usage, mustSurge ? reserved : afterwards);
        for (const { dimension } of shortages) limitedBy.add(dimension);
        if (shortages.length > 0 || groupIsFull) return count - built;
        groupRoom.set(group?.id, places + freedPlaces - 1);
        reserved = addAmounts(afterwards, amounts);
      }
      return 0;
    };
    const uncreated = build(item.create, { replacing: false });
    const unreplaced = build(item.replace, { replacing: true });
    if (unreplaced > 0 && mustSurge) {
      item.notes.push('The rollout has no room to build before it deletes. Raise the quota or policy.maxUnavailable.');
    }
    item.fit = { wanted, fits: wanted - uncreated - unreplaced, limitedBy: [...limitedBy] };
  }
}

/** By id: how many more servers each group takes, once the servers that are to be deleted are gone. */
function roomInServerGroups(demands: readonly Demand[]): Map<string | undefined, number> {
  const room = new Map<string | undefined, number>();
  for (const { serverGroup: group, item } of demands) {
    if (group) room.set(group.id, (room.get(group.id) ?? group.free) + (group.hasFormer ? item.delete : 0));
  }
  return room;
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
