// What a pool does next, as a pure function of its situation.
import { chooseDisruptions, onlyServerless, type Disruptions } from './disruption.js';
import { slotsToLaunch } from './launch.js';
import { isLeaving, isUnsure } from './members.js';
import { rosterOf, type Situation } from './situation.js';
import { shortfall } from './target.js';

export interface Decision extends Disruptions {
  /** The slots in which to start a member. */
  start: number[];
  /** The pool would build or remove, but may have been restored with an old spec. See newer-members.ts. */
  needsSpecConfirmed?: boolean;
}

export function decide(situation: Situation): Decision {
  const roster = rosterOf(situation);
  const start = slotsToLaunch(situation, roster, shortfall(situation, roster));
  const decision = { start, ...chooseDisruptions(situation, roster, { launching: start.length > 0 }) };
  if (!roster.all.some((member) => member.newerThanHistory && !isLeaving(member))) return decision;

  // Some members are newer than the history, so a later spec may have been lost. Nothing is built or destroyed by it.
  const remove = onlyServerless(decision.remove, situation);
  const wouldAct = start.length + Object.values(decision.remove).flat().length > 0;
  const isAtRest = remove.surplus.length === 0 && !roster.all.some((member) => isUnsure(member) || member.dismissed);
  return { ...decision, start: [], remove, needsSpecConfirmed: wouldAct && isAtRest };
}
