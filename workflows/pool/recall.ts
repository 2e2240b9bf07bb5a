// A member that the pool has dismissed may drain for a long time. If the pool has a use for it again, it stays.
import { memberName } from '../../model/ref.js';
import { nameSome } from '../../model/text.js';
import { assign } from '../runtime/assign.js';
import { differsFrom, isUnsure } from './members.js';
import { isOutdated, rosterOf, type Situation } from './situation.js';
import type { PoolContext } from './state.js';

/** The slots of the draining members that the stock lacks. It takes no more than that, so none is dismissed again. */
export function chooseRecalls(situation: Situation): number[] {
  const { all, staying, stock, outdated, wanted } = rosterOf(situation);
  if (staying.some(isUnsure) || all.some(({ newerThanHistory }) => newerThanHistory)) return [];
  const fit = all.filter(
    (member) =>
      member.draining &&
      // An idle member may have gone to free its quota or its room, and would only be dismissed again.
      (member.dismissedFor === 'surplus' || member.dismissedFor === 'outdated') &&
      !(member.used || member.unproven) &&
      // The rollout counts as over once its last members are dismissed, and they are outdated all the same.
      !(member.dismissedFor === 'outdated' && differsFrom(situation, member)) &&
      !isOutdated(situation, { ...member, state: 'ready' }),
  );
  return fit.slice(0, Math.max(0, wanted - (stock.length - outdated.length))).map(({ slot }) => slot);
}

export function recallMembers({ data, spec, progress }: PoolContext, slots: readonly number[]): void {
  if (slots.length === 0) return;
  for (const member of slots.flatMap((slot) => data.members[slot] ?? [])) {
    assign(member, {
      dismissed: undefined,
      dismissedFor: undefined,
      draining: undefined,
      idleSinceMs: undefined,
      dropped: undefined,
    });
    // Until the member answers. If its drain is over already, it says that it is still leaving.
    assign(member, { state: 'building', reason: undefined, recalled: true, queuedOrder: 'retry' });
  }
  progress.addEvent(`Keeping ${nameSome(slots.map((slot) => memberName(spec.name, slot)))} after all.`);
}
