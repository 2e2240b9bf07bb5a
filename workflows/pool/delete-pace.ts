// A pool that is deleted tells its Ready members to go a few hundred at a time. Thousands at once would not fit in a
// worker's cache, and each would be replayed at every step of its delete.
import { beganInFormat2 } from '../runtime/patches.js';
import { isUnsure, type Member, type Members } from './members.js';

const MAX_DELETING = 400;
/** Fewer orders than this are not worth a workflow task. */
const SMALLEST_WAVE = MAX_DELETING / 8;
/** Members that are told together wait for each other's workflow tasks. So of many, a few go ahead, and the cloud starts sooner. */
const HEAD_START = { members: 3, ofAtLeast: 20 };

/** Of the members whose order is due, those that are to hear of the pool's delete now. */
export function paceDeletes(due: [string, Member][], members: Members): [string, Member][] {
  if (!beganInFormat2()) return due;
  const waiting = due.filter(([, member]) => canWait(member));
  const wave = waiting.slice(0, waveSize(waiting.length, Object.values(members).filter(isDeleting).length));
  return waiting.length === wave.length ? due : [...due.filter(([, member]) => !canWait(member)), ...wave];
}

export function waveSize(waiting: number, deleting: number): number {
  if (deleting === 0 && waiting >= HEAD_START.ofAtLeast) return HEAD_START.members;
  const room = MAX_DELETING - deleting;
  return room >= Math.min(SMALLEST_WAVE, waiting) ? room : 0;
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
