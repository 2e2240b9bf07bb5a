// Reads a pool's spec and state into the situation that its decisions rest on.
import { resolvePolicy } from '../../model/policy.js';
import { capacityOf, resolveScaling } from '../../model/scaling.js';
import type { PoolSpec } from '../../model/spec.js';
import { isSpread } from '../../model/template.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { imageKey } from '../../protocol/sighting.js';
import { measureDemand } from './demand.js';
import type { Build, Member } from './members.js';
import { isOutdated, type Rollout, type Standing } from './situation.js';
import type { PoolContext, PoolData } from './state.js';
import { targetOf } from './target.js';
import { vacanciesOf } from './vacancies.js';

type RolloutData = Pick<PoolData, 'rolloutTemplate' | 'rolloutImages' | 'imageId'>;

export function standingOf(
  spec: PoolSpec,
  data: Pick<PoolData, 'members' | 'vacancies' | 'leases' | 'quotaWanted' | 'groupIsFull'> & RolloutData,
  nowMs: number,
): Standing {
  const [policy, scaling] = [resolvePolicy(spec.policy), resolveScaling(spec)];
  const age = { ...rolloutOf(spec, data), policy, nowMs };
  const rules = { capacity: capacityOf(spec), scales: scaling !== undefined, template: age.template };
  const demand = data.leases?.length
    ? measureDemand(data, { ...rules, isOutdated: (member) => isOutdated(age, member) })
    : undefined;
  const replicas = targetOf(spec, demand?.machines);
  // No surge goes above `max`. So a pool that is at its max replaces a member by removing it first.
  const budget = replicas === scaling?.max && { maxSurge: 0, maxUnavailable: Math.max(1, policy.maxUnavailable) };
  const deleteFirst = data.groupIsFull && policy.maxUnavailable > 0 && { maxSurge: 0 };
  const { members, quotaWanted } = data;
  const vacancies = vacanciesOf(spec, data);
  // A member's replacement needs its parts. Only one is away at a time, so a rollout stops at its first failure.
  const inOwnSlot = vacancies && { maxSurge: 0, maxUnavailable: 1 };
  const limits = { ...policy, ...deleteFirst, ...budget, ...inOwnSlot };
  return {
    ...age,
    policy: limits,
    replicas,
    members,
    vacancies,
    isSpread: isSpread(spec.server),
    scaling,
    demand,
    quotaWanted,
  };
}

export function isOutdatedNow({ spec, data, policy }: PoolContext, member: Member): boolean {
  return isOutdated({ ...rolloutOf(spec, data), policy, nowMs: Date.now() }, member);
}

export function rolloutOf(spec: PoolSpec, data: RolloutData): Rollout {
  const build = buildOf(spec, data);
  return { ...build, rolling: data.rolloutTemplate === build.template, rolloutImages: data.rolloutImages };
}

export function buildOf({ server }: PoolSpec, { imageId }: Pick<PoolData, 'imageId'>): Build {
  return { template: templateFingerprint(server), image: imageId && imageKey(imageId) };
}
