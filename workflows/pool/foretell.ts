// Which members a pool would remove under a spec that is not applied yet. It asks the pool's own decisions, and is pure.
import { chooseDisruptions } from './disruption.js';
import { isUnsure, type Members, type SlottedMember } from './members.js';
import { isToBeRolled, rosterOf, type Situation, type Standing } from './situation.js';
import { surplusNames } from './vacancies.js';

/** The members that wait in vain go in one pass, those in a lease's way in the next, and then the rest. */
const PASSES = 3;

/** By slot, lowest first. A member that waits for quota has nothing to lose, and is left out. */
export function foretellRemovals(standing: Standing): Record<'deleted' | 'replaced', number[]> {
  const members: Members = { ...standing.members };
  const situation: Situation = { ...standing, members, width: Infinity, slotsBackingOff: new Set() };
  const surplus = new Set<number>();
  for (let pass = 0; pass < PASSES; pass++) {
    const roster = rosterOf(situation);
    const slots = chooseDisruptions(situation, roster, { launching: false }).remove.surplus;
    if (slots.length === 0) break;
    const dropped = new Set(surplusNames(situation, roster));
    for (const slot of slots) {
      const member = members[slot];
      if (member) members[slot] = { ...member, dismissed: true, ...(dropped.has(slot) && { dropped: true }) };
      surplus.add(slot);
    }
  }
  const placed = rosterOf(standing).staying.filter((member) => member.state !== 'waiting' && !isUnsure(member));
  const slotsOf = (test: (member: SlottedMember) => boolean): number[] => placed.filter(test).map(({ slot }) => slot);
  return {
    deleted: slotsOf(({ slot }) => surplus.has(slot)),
    replaced: slotsOf((member) => !surplus.has(member.slot) && isToBeRolled(standing, member)),
  };
}
