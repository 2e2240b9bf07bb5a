// How a pool starts members: how many at once (the width), with which flavor and zone, and how it backs off after failures.
import { dataVolumesOf } from '../../model/parts.js';
import { describeCause, type Cause } from '../../model/reasons.js';
import { capacityOf } from '../../model/scaling.js';
import { isSpread } from '../../model/template.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import type { Purpose } from '../../protocol/ledger.js';
import type { Choice, ResolvedTemplate } from '../../protocol/resolved-template.js';
import { assign } from '../runtime/assign.js';
import { backoffDelayMs } from '../runtime/backoff.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { avoidChoice, choicesIn, isUntried, NEXT_CHOICE_DELAY_MS, pickChoice } from '../server/choices.js';
import type { Place } from './demand.js';
import { expireResolution } from './image.js';
import { differsFrom, isInFlight, isLeaving, type Member } from './members.js';
import { buildOf, isOutdatedNow } from './observe.js';
import { awaitsLedgerAnswer, freeWidth, leasesAreShort, type Roster, type Situation } from './situation.js';
import type { PoolContext, PoolData } from './state.js';
import { roomFor, shortfall } from './target.js';
import { countAwaitedSlots, slotsToFill, surplusNames } from './vacancies.js';
import { addToZone, countByZone } from './zones.js';

/** Members that start within this time share one resolution of the template's names. */
const RESOLUTION_LIFE_MS = 60_000;

// Width

export function launchWidth({ data, retries, policy }: PoolContext): number {
  return retries.advanceBackoff() || retries.failedCall ? 0 : Math.min(data.width ?? Infinity, policy.maxInFlight);
}

/**
 * The slots to fill, each with its purpose: first for the waiting leases and then for the stock, as far as the room and
 * the width allow. A member that nobody has named takes a vacancy, or else the lowest free slot.
 */
export function chooseLaunches(situation: Situation, roster: Roster): Map<number, Purpose | undefined> {
  if (awaitsLedgerAnswer(situation, roster)) return new Map();
  const { members, scaling, demand } = situation;
  const most = Math.min(roomFor(situation, roster), freeWidth(situation, roster));
  const forLeases = demand?.places.flatMap(({ toStart }) => toStart) ?? [];
  const surplus = new Set(surplusNames(situation, roster));
  const lacking = shortfall(situation, roster) - countAwaitedSlots(situation, roster, surplus);
  const stockCount = leasesAreShort(situation) ? 0 : Math.max(0, lacking);
  const forStock = Array.from(
    { length: Math.max(0, Math.min(most, stockCount)) },
    (_, index): Place['toStart'][number] =>
      scaling && roster.staying.length + index >= scaling.min ? { purpose: { need: 'spare' } } : {},
  );

  // A member in a slot that a later lease names would be kept for that lease, and be of no use to the group ahead of it.
  const namedBehind = demand?.places.flatMap(({ heldUp, lease }) => (heldUp === 'behind' && lease.named) || []) ?? [];
  const excluded = new Set([...forLeases.map(({ slot }) => slot), ...namedBehind, ...surplus]);
  const unnamed = forLeases.filter(({ slot }) => slot === undefined).length + stockCount;
  const free =
    most > 0 ? slotsToFill(situation, situation.vacancies ? unnamed : Math.min(most, unnamed), excluded) : [];
  const launches = new Map<number, Purpose | undefined>();
  for (const { slot = free.shift(), purpose } of [...forLeases, ...forStock]) {
    if (launches.size >= most) break;
    // A named slot may still hold the member before.
    if (slot !== undefined && !(slot in members)) launches.set(slot, purpose);
  }
  return launches;
}

/** Halves what was really in flight, down to a single member that probes the cloud. */
export function halveWidth(width: number, inFlight: number): number {
  return Math.max(1, Math.floor(Math.min(width, inFlight) / 2));
}

// Choices

export function freshResolvedTemplate({ data: { resolution } }: PoolContext): ResolvedTemplate | undefined {
  return resolution && Date.now() < resolution.freshUntilMs ? resolution.resolved : undefined;
}

export async function resolveNames(pool: PoolContext): Promise<void> {
  const template = pool.spec.server;
  const hasVolumes = dataVolumesOf(template).length > 0;
  const ofPool = hasVolumes ? { name: pool.spec.name, capacity: capacityOf(pool.spec) } : undefined;
  const resolved = await pool.tryCall('Resolve names to ids', (activities) =>
    activities.resolveNames({ pin: pool.pin, template, pool: ofPool }),
  );
  if (!resolved || template !== pool.spec.server) return;
  pool.data.imageId = resolved.imageId;
  pool.data.resolution = { resolved, freshUntilMs: Date.now() + RESOLUTION_LIFE_MS };
}

/**
 * Gives a function that picks each new member's flavor and zone. A member is given a single choice, so that the pool
 * learns from every failure which choice to avoid.
 */
export function choicePicker(pool: PoolContext, resolved: ResolvedTemplate): (slot: number) => Choice {
  const { data, spec } = pool;
  const nowMs = Date.now();
  const untried = isSpread(spec.server) ? resolved.choices.filter((it) => isUntried(it, data.avoided, nowMs)) : [];
  const counts = countByZone(untried.length > 0 ? lastingZones(pool) : []);
  const sizeOf = ({ zone }: Choice): number => counts.get(zone) ?? 0;
  return (slot) => {
    const possible = choicesAt(resolved, data.vacancies?.[slot]?.homeZone);
    const [inEmptiestZone] = possible === resolved ? untried.toSorted((a, b) => sizeOf(a) - sizeOf(b)) : [];
    if (inEmptiestZone) addToZone(counts, inEmptiestZone.zone, 1);
    return inEmptiestZone ?? pickChoice(possible, data.avoided, nowMs);
  };
}

/** The zone of each member and name that will still be there when the pool has done what it is doing. */
function lastingZones(pool: PoolContext): { zone?: string }[] {
  const { members, vacancies = {} } = pool.data;
  const isGoing = (member: Member): boolean => isLeaving(member) || isOutdatedNow(pool, member);
  const all = Object.values(members);
  const waiting = [...all.filter(isGoing), ...Object.values(vacancies)].filter(({ dropped }) => !dropped);
  return [...all.filter((member) => !isGoing(member)), ...waiting.map(({ homeZone }) => ({ zone: homeZone }))];
}

/** A name stays in the zone of its volumes for as long as the template has that zone. */
function choicesAt(resolved: ResolvedTemplate, homeZone: string | undefined): Pick<ResolvedTemplate, 'choices'> {
  const hasZone = homeZone !== undefined && resolved.choices.some(({ zone }) => zone === homeZone);
  return hasZone ? { choices: choicesIn(resolved, [homeZone]) } : resolved;
}

/** What the pool has learned of one template does not hold for the next. */
export function forgetTemplate({ data }: PoolContext): void {
  assign(data, {
    resolution: undefined,
    sameTemplates: undefined,
    imageId: undefined,
    rolloutImages: undefined,
    groupIsFull: undefined,
    width: undefined,
    avoided: {},
    batch: data.batch + 1,
  });
}

// Backoff

/** A member has become Ready: the width grows by one. */
export function recordLaunchSuccess({ data, spec, retries, progress }: PoolContext, member: Member): void {
  if (member.template !== templateFingerprint(spec.server)) return;
  if (data.width !== undefined) data.width++;
  if (isSpread(spec.server) && member.batch === data.batch) trustChoice(data, member.choice);
  // Only a member that was started since the last failure shows that the fault is over.
  if (member.batch === data.batch && !retries.backoff) {
    retries.resetCounts();
    progress.clearProblem();
  }
}

/** A choice that has worked is no longer avoided. If all had failed, no zone was at fault, and none may get all the members. */
function trustChoice(data: PoolData, label: string | undefined): void {
  const choices = data.resolution?.resolved.choices ?? [];
  if (!choices.some((choice) => isUntried(choice, data.avoided, Date.now()))) data.avoided = {};
  else if (label !== undefined) delete data.avoided[label];
}

/** A member's attempt has failed: the width halves, its choice is avoided, and the pool backs off once for each batch. */
export function recordLaunchFailure(pool: PoolContext, member: Member, cause: Cause): void {
  const { data, progress } = pool;
  const stillWanted =
    member.template === templateFingerprint(pool.spec.server) && !member.dismissed && !pool.intent.ending;
  if (!stillWanted) return progress.addEvent(describeCause(cause), cause.reason);
  data.width = halveWidth(data.width ?? Infinity, Object.values(data.members).filter(isInFlight).length);
  const { resolved } = data.resolution ?? {};
  const delayMs = avoidChoice(
    data.avoided,
    resolved && choicesAt(resolved, member.homeZone),
    member.choice,
    cause,
    Date.now(),
  );
  expireResolution(pool);
  const deletesFirstNow =
    cause.groupIsFull && !data.groupIsFull && pool.policy.maxUnavailable > 0 && data.rolloutTemplate;
  if (cause.groupIsFull && patchedInFormat2('heed-advice')) data.groupIsFull = true;
  if (member.batch !== data.batch) return progress.addEvent(describeCause(cause), cause.reason);
  data.batch++;
  // A Ready member shows that the template and its image can work.
  const isProven = Object.values(data.members).some(
    (other) => other.state === 'ready' && !differsFrom(buildOf(pool.spec, data), other),
  );
  pool.retries.recordFailedAttempt(isProven ? { ...cause, doomed: undefined } : cause, {
    delayMs: deletesFirstNow && data.groupIsFull ? NEXT_CHOICE_DELAY_MS : delayMs,
    relayed: true,
  });
}

/** A slot whose replacements keep failing waits longer each time. A slot whose member has lasted starts afresh. */
export function backOffSlot({ data, policy: { backoff } }: PoolContext, slot: number): void {
  const recent = Object.entries(data.slotBackoffs).filter(([, { untilMs }]) => Date.now() < untilMs + backoff.maxMs);
  data.slotBackoffs = Object.fromEntries(recent);
  const count = (data.slotBackoffs[slot]?.count ?? 0) + 1;
  data.slotBackoffs[slot] = { count, untilMs: Date.now() + backoffDelayMs(backoff, count, Math.random()) };
}

export function slotsBackingOff({ data }: PoolContext): Set<number> {
  const waiting = Object.entries(data.slotBackoffs).filter(([, { untilMs }]) => Date.now() < untilMs);
  return new Set(waiting.map(([slot]) => Number(slot)));
}
