import { memberName } from '../../model/ref.js';
import { isUnsure, listMembers, type Member } from './members.js';
import type { PoolRun } from './state.js';

export const RECOUNT_MS = 2000;

/** Compares the members with the open workflows. Gives the slots that a standalone server has taken. */
export async function takeCensus(run: PoolRun): Promise<number[]> {
  const { data } = run;
  const all = listMembers(data.members);
  const slotsOf = (members: typeof all): number[] => members.map(({ slot }) => slot);
  const request = {
    pool: run.spec.name,
    scope: run.state.pin?.scope,
    slots: slotsOf(all),
    suspects: slotsOf(all.filter(({ state }) => state === 'unconfirmed')),
    lost: slotsOf(all.filter(({ state }) => state === 'lost')),
  };
  const census = await run.undo(() => run.call('Count the members', (steps) => steps.checkMemberWorkflows(request)));
  data.censusAtMs = undefined;

  for (const slot of census.terminated) {
    const member = data.members[slot];
    if (!member || member.state === 'lost') continue;
    Object.assign(member, { state: 'lost', reason: undefined, blocked: undefined });
    run.note(`${memberName(run.spec.name, slot)} was terminated; picking it up.`);
  }
  for (const slot of [...census.ended, ...census.standalone]) delete data.members[slot];
  for (const slot of request.suspects) {
    const member = data.members[slot];
    if (member?.state === 'unconfirmed') Object.assign(member, { state: 'unknown', owed: 'retry' });
  }
  // One that is ending as it is asked may never answer.
  const isAsked = (member: Member): boolean => isUnsure(member) && !(member.state === 'lost' && run.state.paused);
  if (Object.values(data.members).some(isAsked)) data.censusAtMs ??= Date.now() + RECOUNT_MS;
  return census.standalone;
}
