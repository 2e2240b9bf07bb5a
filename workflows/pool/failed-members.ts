// `policy.keepFailed` in a pool. One failed member is kept at a time, and it takes up one of the pool's places.
import type { Cause } from '../../model/reasons.js';
import { memberRef } from '../../model/ref.js';
import type { MemberReport } from '../../protocol/membership.js';
import { dismiss, listMembers, type Member } from './members.js';
import type { PoolContext, PoolData } from './state.js';

/** The first stays, as somebody may be looking at it. */
export function applyKeptReport(data: PoolData, member: Member, { keepsFailed }: MemberReport): void {
  if (!keepsFailed || member.dismissed) member.keepsFailed = undefined;
  else if (hasKeptMember(data) && !member.keepsFailed) dismiss(member);
  else member.keepsFailed = true;
}

export function hasKeptMember({ members }: PoolData): boolean {
  return Object.values(members).some(({ keepsFailed }) => keepsFailed);
}

export function dismissKeptMember({ members }: PoolData): void {
  for (const member of Object.values(members)) {
    if (!member.keepsFailed) continue;
    member.keepsFailed = undefined;
    dismiss(member);
  }
}

export function keptMemberCause({ data, spec }: PoolContext): Cause | undefined {
  const kept = hasKeptMember(data) && listMembers(data.members).find(({ keepsFailed }) => keepsFailed);
  if (!kept) return undefined;
  const ref = memberRef(spec.name, kept.slot);
  return {
    reason: 'FailedServerKept',
    message: `${ref} has failed, and keeps its place for policy.keepFailed.`,
    remedy: `See why with muster explain ${ref}. To have it built again now, run muster retry ${ref}.`,
  };
}
