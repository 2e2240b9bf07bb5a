// What a pool's story says of members that go without a rollout, and of those that take their places.
import { memberName } from '../../model/ref.js';
import type { MemberReport } from '../../protocol/membership.js';
import type { Member } from './members.js';
import type { PoolContext } from './state.js';

const MOST_AWAITED = 20;

/** `known` is the pool's record from before the report. */
export function tellOfMember(pool: PoolContext, known: Member, { slot, state, request, serverId }: MemberReport): void {
  const { data, progress, spec } = pool;
  const name = memberName(spec.name, slot);
  const subject = serverId ? `${name} (server ${serverId})` : name;
  if (request && request.to !== known.askedTo) {
    progress.addRequest(`Asked to ${request.to} ${subject}.`, { by: request.by });
    if (!known.askedTo) awaitReplacement(pool, slot);
  }
  const replaced = state === 'ready' && known.batch !== undefined && data.awaitingReplacement?.shift();
  if (replaced) progress.addEvent(`${subject} is Ready, in place of the former ${replaced}.`);
}

export function awaitReplacement({ data, spec }: PoolContext, slot: number): void {
  data.awaitingReplacement = [...(data.awaitingReplacement ?? []), memberName(spec.name, slot)].slice(-MOST_AWAITED);
}
