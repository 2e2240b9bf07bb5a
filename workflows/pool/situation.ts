// All that a pool's decision rests on.
import type { Policy } from '../../model/policy.js';
import { isLeaving, listMembers, type Members, type SlottedMember } from './members.js';

export interface Situation {
  /** The pool's target. */
  replicas: number;
  /** The fingerprint of the spec's template. */
  template: string;
  policy: Pick<Policy, 'maxSurge' | 'maxUnavailable'>;
  /** A rollout was asked for with `--replace`: members with another template are to be replaced. */
  rolling: boolean;
  /** How many members may be building or waiting for quota at once. It is 0 while the pool backs off. */
  width: number;
  members: Members;
  /** Slots whose last replacement was too recent for another. */
  slotsBackingOff: ReadonlySet<number>;
  /** To replay the first release, in which a paused member used up width, and a paused rollback stopped all healing. */
  pausedHoldUp?: boolean;
}

/** The members, in the groups that the decision speaks of. */
export interface Roster {
  all: SlottedMember[];
  /** The members that are not leaving. */
  staying: SlottedMember[];
  /** The staying members that a rollout is to replace. Empty unless the pool is rolling. */
  outdated: SlottedMember[];
}

export function rosterOf({ members, rolling, template }: Situation): Roster {
  const all = listMembers(members);
  const staying = all.filter((member) => !isLeaving(member));
  return { all, staying, outdated: rolling ? staying.filter((member) => member.template !== template) : [] };
}

/** A paused member keeps its slot, but holds up no other member. An order to go ends its pause. */
export function stepsAside({ pausedHoldUp }: Situation, { paused, dismissed }: SlottedMember): boolean {
  return paused === true && !dismissed && !pausedHoldUp;
}
