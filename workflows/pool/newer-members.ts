// After a restore or a reset, a pool may find members or names that its history does not know. It picks those up. But its
// spec may be as old as its history, so it builds and removes nothing by that spec until the spec is applied again.
import type { Consent } from '../../model/consent.js';
import type { Cause } from '../../model/reasons.js';
import { memberName } from '../../model/ref.js';
import { nameSome } from '../../model/text.js';
import type { KnownNames, TakenSlots, UnknownName } from '../../protocol/audit.js';
import type { MemberReport } from '../../protocol/membership.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { CHECK_AGAIN_MS } from './check-members.js';
import { isLeaving, listMembers, type Member } from './members.js';
import { addMember, type PoolContext } from './state.js';
import { addFoundVacancy, newerVacancies, vacanciesOf } from './vacancies.js';

/** The first release took any member for granted. Ask only where the outcome would differ, as asking adds a marker. */
export function distrustsOutdatedSpec(): boolean {
  return patchedInFormat2('doubt-outdated-spec');
}

/** Adds a member for each taken slot that the pool did not know of, and gives the added members. */
export function addFoundMembers({ data, spec }: PoolContext, { open, stamped }: TakenSlots): Member[] {
  const addAll = (slots: number[], member: Omit<Member, 'serial'>): Member[] =>
    slots.flatMap((slot) => (data.members[slot] ? [] : addMember(data, slot, member)));
  const added = [
    ...addAll(open, { state: 'unknown', template: '', queuedOrder: 'retry' }),
    ...addAll(stamped, { state: 'lost', template: '', unproven: 'scaling' in spec || undefined }),
  ];
  if (added.length > 0) data.checkMembersAtMs ??= Date.now() + CHECK_AGAIN_MS;
  return added;
}

/** For slots that the audit has found taken. */
export function addNewerMembers(pool: PoolContext, found: TakenSlots): void {
  if (!pool.data.discovered || pool.intent.ending || !distrustsOutdatedSpec()) return;
  const added = addFoundMembers(pool, found);
  for (const member of added) member.newerThanHistory = true;
  if (added.length > 0) pool.progress.addEvent(`Found ${added.length} members that this history does not know.`);
}

/** Undefined if the audit need not look for unknown names. A leftover that is not listed would be found in every round. */
export function knownNames({ data, intent, progress, spec }: PoolContext): KnownNames | undefined {
  const vacancies = vacanciesOf(spec, data);
  if (!vacancies || intent.ending || progress.unlistedLeftovers) return undefined;
  const leftPorts = progress.leftovers.filter(({ kind }) => kind === 'port').map(({ id }) => id);
  return { vacant: Object.keys(vacancies).map(Number), leftPorts };
}

/** For slots in which the audit has found parts alone. Those that are older than the spec cast no doubt on it. */
export function addUnknownNames({ data, intent, progress, spec }: PoolContext, found: UnknownName[]): void {
  const unknown = found.filter(({ slot }) => !data.members[slot] && !data.vacancies?.[slot]);
  if (!data.discovered || intent.ending || unknown.length === 0) return;
  for (const name of unknown) {
    const vacancy = addFoundVacancy(data, name);
    if (name.madeAtMs > (data.specConfirmedAtMs ?? 0)) vacancy.newerThanHistory = true;
    if (name.hasDeletableData) data.namesAreInDoubt = true;
  }
  const names = unknown.map(({ slot }) => memberName(spec.name, slot));
  progress.addEvent(`Found stable parts of ${nameSome(names)}, which this history does not know.`);
}

/**
 * A stable part that was made after this time is newer than the delete or the scale-down. A pool that scales gives up
 * its names by what it sees now.
 */
export function partsCutoffMs({ data, intent, spec }: PoolContext): number {
  const askedAtMs = intent.endingAskedAtMs ?? ('scaling' in spec ? undefined : data.specConfirmedAtMs);
  return Math.max(askedAtMs ?? Date.now(), data.partsMadeByMs ?? 0);
}

/** For a member that has ended. If the spec was confirmed meanwhile, the next member of that name goes by that. */
export function noteSparedParts({ data }: PoolContext, { slot, sparedPartsAfterMs }: MemberReport): void {
  const vacancy = data.vacancies?.[slot];
  if (vacancy && sparedPartsAfterMs && sparedPartsAfterMs >= (data.specConfirmedAtMs ?? 0))
    vacancy.newerThanHistory = true;
}

/** Takes the spec to be current: somebody has just sent it, with this consent, or it matches what the cloud holds. */
export function confirmSpec({ data }: PoolContext, consent?: Consent): void {
  if (consent) data.specConfirmedAtMs = Date.now();
  const newer = [...Object.values(data.members), ...Object.values(data.vacancies ?? {})].filter(
    (it) => it.newerThanHistory,
  );
  if (newer.length === 0) return;
  for (const name of newer) name.newerThanHistory = undefined;
  data.serversAreInDoubt = true;
  // A rollout that the history remembers was not asked for with these members in view.
  if (!consent?.replace) data.rolloutTemplate = undefined;
  if (consent) data.passIsDue = true;
}

/** Undefined if the newer members have left, or the spec was confirmed, since the pass decided. */
export function outdatedSpecCause({ data, spec }: PoolContext): Cause | undefined {
  const members = listMembers(data.members).filter((member) => member.newerThanHistory && !isLeaving(member));
  const slots = [...members.map(({ slot }) => slot), ...newerVacancies(data.vacancies)];
  if (slots.length === 0) return undefined;
  const names = slots.map((slot) => memberName(spec.name, slot));
  return {
    reason: 'HistoryOutdated',
    message: `The cloud is newer than this pool's history (${nameSome(names)}), so its spec may be outdated too. It builds and removes nothing by that spec.`,
    remedy: 'Apply the current spec again, with --replace if a rollout is wanted.',
  };
}
