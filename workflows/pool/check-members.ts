// A member that was terminated sends no report, so the pool sometimes compares its members with the open workflows.
import { memberName, memberRef } from '../../model/ref.js';
import { assign } from '../runtime/assign.js';
import { isUnsure, listMembers, type Member } from './members.js';
import type { PoolContext } from './state.js';
import { vacate } from './vacancies.js';

export const CHECK_AGAIN_MS = 2000;

export async function checkMembers(pool: PoolContext): Promise<void> {
  const { data, intent } = pool;
  const all = listMembers(data.members);
  const slotsOf = (members: typeof all): number[] => members.map(({ slot }) => slot);
  const request = {
    pool: pool.spec.name,
    scope: pool.knownPin?.scope,
    slots: slotsOf(all),
    suspects: slotsOf(all.filter(({ state }) => state === 'unconfirmed')),
    lost: slotsOf(all.filter(({ state }) => state === 'lost')),
  };
  const { terminated, ended, standalone } = await pool.uninterruptible(() =>
    pool.call('Count the members', (activities) => activities.checkMemberWorkflows(request)),
  );
  data.checkMembersAtMs = undefined;
  if (data.leases) data.deskIsDue = true;

  for (const slot of terminated) {
    const member = data.members[slot];
    if (!member || member.state === 'lost') continue;
    assign(member, { state: 'lost', reason: undefined, blocked: undefined });
    pool.progress.addEvent(`${memberName(pool.spec.name, slot)} was terminated; picking it up.`);
  }
  for (const slot of ended) vacate(data, slot, data.members[slot]?.hasParts && []);
  for (const slot of standalone) delete data.members[slot];
  for (const slot of request.suspects) {
    const member = data.members[slot];
    if (member?.state === 'unconfirmed') assign(member, { state: 'unknown', queuedOrder: 'retry' });
  }
  // A member that ends just as it is asked for a report never answers, so the check repeats while any answer is due.
  const owesReport = (member: Member): boolean => isUnsure(member) && !(member.state === 'lost' && intent.paused);
  if (Object.values(data.members).some(owesReport)) data.checkMembersAtMs ??= Date.now() + CHECK_AGAIN_MS;

  const [clashing] = standalone;
  if (clashing === undefined || intent.ending) return;
  const message = `${memberRef(pool.spec.name, clashing)} is a standalone server, but the pool needs that name.`;
  pool.retries.recordFailedAttempt({ reason: 'NameClash', message });
}
