// What a pool does next, as a pure function of its situation.
import type { Purpose } from '../../protocol/ledger.js';
import { chooseDisruptions, onlyServerless, type Disruptions } from './disruption.js';
import { chooseLaunches } from './launch.js';
import { isLeaving, isUnsure } from './members.js';
import { rosterOf, type Situation } from './situation.js';
import { newerVacancies, surplusNames } from './vacancies.js';

export interface Decision extends Disruptions {
  /** The slots in which to start a member, each with what the member is for. */
  launches: ReadonlyMap<number, Purpose | undefined>;
  /** The slots of the names that are too many. Those without a member lose their parts. */
  surplusNames?: number[];
  /** The pool would build or remove, but may have been restored with an old spec. See newer-members.ts. */
  needsSpecConfirmed?: boolean;
  /** The pool would remove a server, but may be counting members that have none. See check-servers.ts. */
  needsServersChecked?: boolean;
}

export function decide(situation: Situation): Decision {
  const roster = rosterOf(situation);
  const launches = chooseLaunches(situation, roster);
  const disruptions = chooseDisruptions(situation, roster, { launching: launches.size > 0 });
  const decision = {
    launches,
    ...disruptions,
    ...(situation.vacancies && { surplusNames: surplusNames(situation, roster) }),
  };
  const hasNewerVacancy = newerVacancies(situation.vacancies).length > 0;
  if (!hasNewerVacancy && !roster.all.some((member) => member.newerThanHistory && !isLeaving(member))) {
    // Which of a stateful pool's names go does not depend on their servers.
    return situation.serversAreInDoubt && !situation.vacancies ? sparingServers(decision, situation) : decision;
  }

  // Some members or parts are newer than the history, so a later spec may have been lost. Nothing is built or destroyed by it.
  const remove = onlyServerless(decision.remove, situation);
  const wouldAct = hasNewerVacancy || launches.size + Object.values(decision.remove).flat().length > 0;
  const isAtRest = remove.surplus.length === 0 && !roster.all.some((member) => isUnsure(member) || member.dismissed);
  return {
    ...decision,
    launches: new Map(),
    remove,
    ...(situation.vacancies && { surplusNames: [] }),
    needsSpecConfirmed: wouldAct && isAtRest,
  };
}

/** Holds back the removals that rest on the count of Ready members. */
function sparingServers(decision: Decision, situation: Situation): Decision {
  const { remove } = decision;
  const { surplus } = onlyServerless(remove, situation);
  return {
    ...decision,
    remove: { ...remove, surplus, idle: [], outdated: [] },
    needsServersChecked: surplus.length < remove.surplus.length + remove.idle.length + remove.outdated.length,
  };
}
