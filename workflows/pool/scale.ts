// `muster scale`, for a pool of a fixed size.
import { protectionRefusal, scalesToZero } from '../../model/protection.js';
import { leaseRef, memberRef } from '../../model/ref.js';
import type { FixedPoolSpec, PoolSpec } from '../../model/spec.js';
import type { ApplyOutcome, ScaleRequest } from '../../protocol/messages.js';
import { askerOf } from '../runtime/asker.js';
import { checkSpec, refusal } from '../runtime/check-spec.js';
import type { Controls } from '../runtime/controls.js';
import { patchedInFormat2 } from '../runtime/patches.js';
import { findLease } from './leases.js';
import { dismiss } from './members.js';
import { confirmSpec } from './newer-members.js';
import { noteChange, type PoolContext, type PoolData } from './state.js';
import { vacanciesOf } from './vacancies.js';

export async function scale(
  pool: PoolContext,
  controls: Controls<PoolSpec, PoolData>,
  request?: ScaleRequest,
): Promise<ApplyOutcome> {
  const { data, intent, progress, retries } = pool;
  const { replicas = NaN, remove = [] } = request ?? {};
  await checkSpec({ ...fixedSpecOf(pool), replicas }, 'Pool');
  if (controls.earlierChange) await controls.earlierChange;
  const spec = { ...fixedSpecOf(pool), replicas };
  const removed = slotsToRemove(pool, remove);
  const by = askerOf(request);
  if (intent.isProtected) requireMereScaleDown(pool, spec, removed);

  // Scaling keeps the consent that an apply gave, unless that apply may be outdated.
  if (Object.values(data.members).some(({ newerThanHistory }) => newerThanHistory)) intent.withdrawConsentToReplace();
  const isFailing = Object.keys(retries.failures).length > 0 && !intent.ending;
  const keepsBackoff = isFailing && patchedInFormat2('scale-keeps-backoff');
  const outcome = keepsBackoff
    ? resize(pool, controls, spec, by)
    : controls.apply({ ...intent.consent, spec, by }, 'scale');
  if (removed.length === 0) return outcome;
  const vacancies = vacanciesOf(spec, data);
  for (const slot of removed) {
    dismiss(data.members[slot]);
    const name = vacancies && (data.members[slot] ?? vacancies[slot]);
    if (name) name.dropped = true;
  }
  progress.addRequest(`Asked to remove ${remove.join(', ')}.`, { by });
  progress.setPhase('Provisioning');
  if (!keepsBackoff) intent.restartPass();
  return 'updated';
}

/** An apply may have mended what failed, and so ends the backoff. Another count mends nothing. */
function resize(
  pool: PoolContext,
  controls: Controls<PoolSpec, PoolData>,
  spec: FixedPoolSpec,
  by?: string,
): ApplyOutcome {
  const { data, intent, progress, spec: previous } = pool;
  confirmSpec(pool, intent.consent);
  noteChange(data);
  if (spec.replicas === fixedSpecOf(pool).replicas) return 'unchanged';
  intent.setSpec(spec);
  data.scaledWhileFailing = true;
  controls.recordRevision(previous, `Scaled to ${spec.replicas}.`, { by, action: 'scale' });
  if (progress.phase === 'Ready') progress.setPhase('Provisioning');
  return 'updated';
}

/** Removing more members than the count drops by would replace them. */
function requireMereScaleDown(pool: PoolContext, spec: FixedPoolSpec, removed: number[]): void {
  if (scalesToZero(pool.spec, spec)) throw refusal(protectionRefusal(pool.ref, 'scaling to zero'));
  if (removed.length > Math.max(0, fixedSpecOf(pool).replicas - spec.replicas))
    throw refusal(protectionRefusal(pool.ref, 'removing a member that would be built again'));
}

function fixedSpecOf({ spec, ref }: PoolContext): FixedPoolSpec {
  if (!('scaling' in spec)) return spec;
  throw refusal(
    `${ref} has scaling, so its leases decide its size. Change min, max or spare in its spec, and apply that.`,
  );
}

function slotsToRemove({ data, spec, ref: poolRef }: PoolContext, refs: string[]): number[] {
  const notMember = (ref: unknown): Error =>
    refusal(`${String(ref)} is not a member of ${poolRef}. See them with: muster get ${poolRef}`);
  if (!Array.isArray(refs)) throw notMember(refs);
  const slots = Object.keys({ ...data.members, ...data.vacancies }).map(Number);
  const byRef = new Map(slots.map((slot) => [memberRef(spec.name, slot), slot]));
  return refs.map((ref) => {
    const slot = byRef.get(ref);
    if (slot === undefined) throw notMember(ref);
    const holder = findLease(data, data.members[slot]?.lease);
    if (holder)
      throw refusal(`${ref} is held by ${leaseRef(holder.name)}. Release that lease, or name another member.`);
    return slot;
  });
}
