// A pool that is deleted tells its Ready members to go a few hundred at a time. Thousands at once would not fit in a
// worker's cache, and each would be replayed at every step of its delete.
import { beganInFormat2 } from '../runtime/patches.js';
import { isUnsure, type Member, type Members } from './members.js';

const MAX_DELETING = 400;
/** Fewer orders than this are not worth a workflow task. */
const SMALLEST_WAVE = MAX_DELETING / 8;

/** Of the members whose order is due, those that are to hear of the pool's delete now. */
export function paceDeletes(due: [string, Member][], members: Members): [string, Member][] {
  if (!beganInFormat2()) return due;
  const room = MAX_DELETING - Object.values(members).filter(isDeleting).length;
  const waiting = due.filter(([, member]) => canWait(member));
  const wave = room >= Math.min(SMALLEST_WAVE, waiting.length) ? waiting.slice(0, room) : [];
  return waiting.length === wave.length ? due : [...due.filter(([, member]) => !canWait(member)), ...wave];
}

/** Any other member may be building, or waiting for a retry. */
function canWait({ dismissed, state }: Member): boolean {
  return dismissed === true && state === 'ready';
}

/** A member that is held up, or may never report, delays no other. */
function isDeleting(member: Member): boolean {
  const { dismissed, queuedOrder, reason, draining } = member;
  return dismissed === true && !queuedOrder && !reason && !draining && !isUnsure(member);
}
