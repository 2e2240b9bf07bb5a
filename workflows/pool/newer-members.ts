// After a restore or a reset, a pool may come upon members that its history does not know. It picks them up. But its spec
// may be as old as that history, so it builds and removes nothing by it until the spec is applied again.
import type { Consent } from '../../model/consent.js';
import type { Cause } from '../../model/reasons.js';
import { memberName } from '../../model/ref.js';
import type { TakenSlots } from '../../protocol/audit.js';
import { patchedInFormat2 } from '../patches.js';
import { RECOUNT_MS } from './census.js';
import { isLeaving, listMembers, type Member } from './members.js';
import { takeSlot, type PoolRun } from './state.js';

const NAMES_SHOWN = 5;

/** Histories of the first release took any member for granted. Ask only where that would differ. */
export function doubtsItsSpec(): boolean {
  return patchedInFormat2('doubt-outdated-spec');
}

/** Takes the slots that it did not know of, and gives their members. */
export function enterSlots({ data }: PoolRun, { open, stamped }: TakenSlots): Member[] {
  const enter = (slots: number[], member: Omit<Member, 'born'>): Member[] =>
    slots.flatMap((slot) => (data.members[slot] ? [] : takeSlot(data, slot, member)));
  const entered = [
    ...enter(open, { state: 'unknown', template: '', owed: 'retry' }),
    ...enter(stamped, { state: 'lost', template: '' }),
  ];
  if (entered.length > 0) data.censusAtMs ??= Date.now() + RECOUNT_MS;
  return entered;
}

/** For the slots that audit has found. */
export function enterUnexpected(run: PoolRun, found: TakenSlots): void {
  if (!run.data.surveyed || run.state.ending || !doubtsItsSpec()) return;
  const entered = enterSlots(run, found);
  for (const member of entered) member.unexpected = true;
  if (entered.length > 0) run.note(`Found ${entered.length} members that this history does not know.`);
}

/** The spec is current: somebody has just sent it, or it matches what is there. */
export function confirmSpec({ data }: PoolRun, consent?: Consent): void {
  if (consent) data.confirmedAtMs = Date.now();
  const unexpected = Object.values(data.members).filter((member) => member.unexpected);
  if (unexpected.length === 0) return;
  for (const member of unexpected) member.unexpected = undefined;
  // A rollout that the history remembers was not asked for with these members in view.
  if (!consent?.replace) data.rollTo = undefined;
  if (consent) data.news = true;
}

export function specInDoubt({ data, spec }: PoolRun): Cause {
  const slots = listMembers(data.members).filter((member) => member.unexpected && !isLeaving(member));
  const names = slots.slice(0, NAMES_SHOWN).map(({ slot }) => memberName(spec.name, slot));
  const more = slots.length > NAMES_SHOWN ? ` and ${slots.length - NAMES_SHOWN} more` : '';
  return {
    reason: 'HistoryOutdated',
    message: `The cloud is newer than this pool's history (${names.join(', ')}${more}), so its spec may be outdated too. It builds and removes nothing by that spec.`,
    remedy: 'Apply the current spec again, with --replace if a rollout is wanted.',
  };
}
