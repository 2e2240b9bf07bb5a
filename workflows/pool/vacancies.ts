// In a pool with stable parts, a member's name outlasts the member. A slot that has parts but no member is a vacancy.
// Vacancies are filled before any new slot. A name's parts are removed by one rule alone: the pool has too many names.
import { hasStableParts } from '../../model/parts.js';
import type { PoolSpec } from '../../model/spec.js';
import type { PartId, SlotWithParts } from '../../protocol/parts.js';
import {
  isLeaving,
  isUnsure,
  type Members,
  type Name,
  type SlottedMember,
  type Vacancies,
  type Vacancy,
} from './members.js';
import type { Roster, Situation, Standing } from './situation.js';
import { takeEvenly } from './zones.js';

interface Slots {
  members: Members;
  vacancies?: Vacancies;
}

/** Undefined for a pool whose names end with their members. */
export function vacanciesOf({ server }: PoolSpec, { members, vacancies = {} }: Slots): Vacancies | undefined {
  const keepsNames =
    hasStableParts(server) ||
    Object.keys(vacancies).length > 0 ||
    Object.values(members).some(({ hasParts }) => hasParts);
  return keepsNames ? vacancies : undefined;
}

/** For a member that has ended. `parts` is undefined if its name has none. */
export function vacate(data: Slots, slot: number, parts: PartId[] | undefined): void {
  const member = data.members[slot];
  delete data.members[slot];
  if (!member || !parts) return;
  const { dropped, untried, homeZone, failures } = member;
  // Thousands of names may be dropped at once, and their ids would not fit into the carried state.
  (data.vacancies ??= {})[slot] = { parts: dropped ? [] : parts, dropped, untried, homeZone, failures };
}

/** For a slot without a member in which the cloud has parts. */
export function addFoundVacancy(data: Slots, { slot, zone: homeZone, onlyVolumes }: SlotWithParts): Vacancy {
  return ((data.vacancies ??= {})[slot] ??= { parts: [], homeZone, untried: true, dropped: onlyVolumes || undefined });
}

/**
 * The slots of the names that are too many: first those that were chosen to go, then those that have never had a server,
 * then the highest of the fullest zone. A pool that scales decides by idle time which members go, so only the names
 * that have lost their member count there.
 */
export function surplusNames(situation: Situation, { all, staying, stock }: Roster): number[] {
  const { vacancies, replicas, scaling, demand, isSpread } = situation;
  if (!vacancies || staying.some(isUnsure)) return [];
  const vacant = Object.entries(vacancies).map(([slot, vacancy]) => ({
    ...vacancy,
    slot: Number(slot),
    zone: vacancy.homeZone,
  }));
  const members = all.filter(({ clearing }) => !clearing);
  const askedFor = new Set(demand?.places.flatMap(({ lease }) => lease.named ?? []));
  const going = members.filter((member) => !member.lease && (isLeaving(member) || member.used));
  const onZones = <T extends Name & { zone?: string }>(names: T[]): T[] =>
    names.map((name) => ({ ...name, zone: isSpread ? (name.zone ?? name.homeZone) : undefined }));

  const candidates = onZones([...vacant, ...going, ...(scaling ? [] : stock)])
    .filter(({ slot }) => !askedFor.has(slot))
    .sort((a, b) => b.slot - a.slot);
  const tierOf = ({ dropped, untried }: Name): number => (dropped ? 0 : untried ? 1 : 2);
  const tiers = [0, 1, 2].map((tier) => candidates.filter((name) => tierOf(name) === tier));
  const names = onZones([...vacant, ...members]);
  return takeEvenly(tiers, names.length - replicas, names).map(({ slot }) => slot);
}

export function newerVacancies(vacancies: Vacancies = {}): number[] {
  return Object.entries(vacancies).flatMap(([slot, { newerThanHistory }]) => (newerThanHistory ? Number(slot) : []));
}

/** A name that is being cleared still counts: its member may fail to start, or be terminated, and leave it to another. */
export function mayHaveTooManyNames({ members, vacancies = {}, replicas }: Standing): boolean {
  return Object.keys(members).length + Object.keys(vacancies).length > replicas;
}

/** A name is between two servers, or its new server is not Ready. The rollout then takes no other. */
export function someNameIsAway({ vacancies = {} }: Situation, { all, outdated }: Roster): boolean {
  const toReplace = new Set(outdated.map(({ slot }) => slot));
  const isAway = (member: SlottedMember): boolean =>
    !member.clearing && (isLeaving(member) || (member.state !== 'ready' && !toReplace.has(member.slot)));
  return Object.keys(vacancies).length > 0 || all.some(isAway);
}

/** How many members are going whose names stay. Their replacements wait for those slots. */
export function countAwaitedSlots({ vacancies }: Situation, { all }: Roster, surplus: ReadonlySet<number>): number {
  if (!vacancies) return 0;
  const going = all.filter((it) => it.hasParts && !it.clearing && (isLeaving(it) || (it.used && !it.paused)));
  return going.filter(({ slot }) => !surplus.has(slot)).length;
}

/**
 * The slots for `count` new members: the vacancies that stay, and then the lowest free slots. A name that keeps failing,
 * perhaps as its zone is down, lets the others go first.
 */
export function slotsToFill(
  { members, vacancies = {} }: Situation,
  count: number,
  excluded: ReadonlySet<number | undefined>,
): number[] {
  const vacant = Object.keys(vacancies).map(Number);
  const slots = vacant.filter((slot) => !excluded.has(slot)).slice(0, count);
  for (let slot = 0; slots.length < count; slot++) {
    if (!(slot in members || slot in vacancies || excluded.has(slot))) slots.push(slot);
  }
  return slots.sort((a, b) => (vacancies[a]?.failures ?? 0) - (vacancies[b]?.failures ?? 0));
}
