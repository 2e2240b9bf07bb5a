// What to do about one node, as a pure function of what Slurm and Muster say now. Sync remembers nothing between passes.
import { isIP } from 'node:net';
import type { Reason } from '../../model/reasons.js';
import { parseMemberName } from '../../model/ref.js';
import type { LeaseRecord } from '../../protocol/lease.js';
import { chooseAddress } from './address.js';
import type { SlurmNode } from './nodes.js';
import { isAdminsReason, isOwnRemark, remark, remarkOn, TIMED_OUT } from './remarks.js';

export interface PoolFacts {
  ref: string;
  max: number;
  /** The pool is being deleted, or has been. */
  isGone: boolean;
  maxAgeMs?: number;
  /** The names of the leases that a rollout waits for. */
  awaited: string[];
}

export interface NodeFacts {
  node: SlurmNode;
  pool: PoolFacts;
  /** Sync's own lease for the node. */
  lease?: LeaseRecord;
  /** The reference of another holder's lease that is in the way. */
  foreignLease?: string;
  /** When the pool started the lease's member. A boot before that was an earlier machine's. Without it, any boot counts. */
  memberStartedAtMs?: number;
  /** Whether the machine's cloud is the simulator. Undefined while that is not known. */
  simulated?: boolean;
  /** No worker has answered in this pass, so the lease may be as old as a backup. */
  isStale?: boolean;
  nowMs: number;
}

export interface NodeUpdate {
  address?: string;
  state?: 'DRAIN' | 'UNDRAIN' | 'DOWN' | 'RESUME' | 'POWER_DOWN' | 'POWER_DOWN_ASAP';
  reason?: string;
  /** An empty comment clears the node's. */
  comment?: string;
}

export interface NodeDecision extends NodeUpdate {
  open?: true;
  /** Why the lease is to be released. */
  release?: string;
}

/** These pass by themselves, and say nothing against the node. */
const MERE_WAITS: Reason[] = ['QuotaExceeded', 'PoolFull', 'MemberLeased', 'WaitingForTurn'];

/** The pool names only a few outdated members at a time, so a node stays drained for this after it is no longer named. */
const OUTDATED = 'Outdated:';
/** A comment that begins with this stays until the next power-up. */
const LAST_POWER_UP = 'Last power-up: ';
/** A comment that begins with this stays until the node is up. */
const FIRST_MACHINE = 'First machine: ';
const NEVER_REGISTERED = remark(
  "NotRegistered: The last machine was built, but its slurmd did not register in time. Check the image's slurmd, munge key and way to slurmctld.",
);

export function decideNode(facts: NodeFacts): NodeDecision {
  const { node, lease } = facts;
  const isOff = hasState(node, 'POWERED_DOWN', 'POWERING_DOWN');
  const decide = hasState(node, 'POWERING_UP') ? whilePoweringUp : isOff ? whileOff : whileUp;
  const { state, reason, comment = '', ...decision } = decide(facts);
  const isAdmins = hasState(node, 'DOWN', 'DRAIN', 'FAIL') && isAdminsReason(node.reason);
  const mayComment = node.comment === undefined || isOwnRemark(node.comment);
  return withoutUndefined({
    ...decision,
    // A lease that has ended is telling its pool. Its name is free once it has.
    ...(lease?.ended && { release: undefined, address: undefined }),
    ...(!isAdmins && { state, reason }),
    ...(mayComment && comment !== (node.comment ?? '') && { comment }),
  });
}

function whileOff(facts: NodeFacts): NodeDecision {
  const { node, lease } = facts;
  // A node that has been given a job is about to power up, and its lease is judged then.
  const release = lease && !hasJobs(node) ? 'the node is powered down' : undefined;
  const obstacle = obstacleOf(facts);
  // Putting the node back into service clears Slurm's reason, so a comment keeps why the node timed out.
  const hasTimedOut = hasState(node, 'DOWN') && node.reason?.includes(TIMED_OUT);
  const why = lease?.problem ? LAST_POWER_UP + remarkOn(node.name, lease.problem) : lease?.grant && NEVER_REGISTERED;
  const isKept = node.comment === NEVER_REGISTERED || node.comment?.startsWith(LAST_POWER_UP);
  const comment = (hasTimedOut && why) || (isKept ? node.comment : undefined);
  if (obstacle || !hasState(node, 'DOWN')) return { release, comment, ...drainFor(node, obstacle) };
  return { release, comment, state: hasState(node, 'POWERING_DOWN') ? undefined : 'RESUME' };
}

function whilePoweringUp(facts: NodeFacts): NodeDecision {
  const { node, lease, memberStartedAtMs = 0 } = facts;
  const firstFailure = node.comment?.startsWith(FIRST_MACHINE) ? node.comment : undefined;
  const keepingFirstFailure = (decision: NodeDecision): NodeDecision => ({
    ...decision,
    comment: firstFailure ?? decision.comment,
  });
  if (!lease?.grant) return keepingFirstFailure(whileAwaitingMachine(facts));
  // No job has started on a node that is powering up, so its machine can go. But the pool takes each such build for a
  // success and never backs off, so a power-up gets only one more.
  if (lease.problem && isBroken(lease)) {
    const why = remarkOn(node.name, lease.problem);
    if (!firstFailure)
      return { release: `its machine has failed: ${lease.problem.message}`, comment: FIRST_MACHINE + why };
    return keepingFirstFailure(lease.ended ? {} : drainFor(node, why, 'POWER_DOWN_ASAP'));
  }
  // Slurm takes only a machine that booted after the power-up. It has heard from this one, and is still waiting.
  if ((node.bootedAtMs ?? -1) >= Math.floor(memberStartedAtMs / 1000) * 1000) {
    return { release: 'its machine booted before Slurm powered the node up' };
  }
  return keepingFirstFailure(withMachine(facts, lease));
}

function whileAwaitingMachine(facts: NodeFacts): NodeDecision {
  const { node, lease } = facts;
  const obstacle = obstacleOf(facts);
  // Slurm requeues the node's job, which can then go to another node.
  if (obstacle) return drainFor(node, obstacle);
  if (!lease) return hasState(node, 'DOWN') ? {} : { open: true, ...drainFor(node, undefined) };
  const comment = lease.problem && remarkOn(node.name, lease.problem);
  const isFailing = lease.problem && !MERE_WAITS.includes(lease.problem.reason);
  // `sinfo -R` lists only nodes that are drained or down. Any other way to drain a node that is powering up takes its
  // job away, which kills an srun. This way the job waits for Muster's next attempt.
  return { comment, ...drainFor(node, isFailing ? comment : undefined, 'POWER_DOWN_ASAP') };
}

function whileUp(facts: NodeFacts): NodeDecision {
  const { node, lease } = facts;
  const isLeaving = hasState(node, 'POWER_DOWN');
  // Slurm has ended the jobs of a node that is down. A new machine is the quickest way back.
  if (hasState(node, 'DOWN')) return { state: isLeaving ? undefined : 'POWER_DOWN' };
  if (!lease?.grant) return whileUpUnleased(facts);
  if (lease.problem?.reason === 'ServerGone') return { state: 'DOWN', reason: remarkOn(node.name, lease.problem) };

  const { state, reason, ...others } = withMachine(facts, lease);
  const retirement = retirementOf(facts, lease);
  if (isLeaving && hasState(node, 'DRAIN') && (retirement || node.reason?.startsWith(OUTDATED))) return others;
  // A busy node may never go idle by itself. It takes no new job, and is powered down after its last.
  return { ...others, ...(retirement ? { state: 'POWER_DOWN_ASAP', reason: retirement } : { state, reason }) };
}

/** The slurmd was quicker than the lease, or its machine is not sync's, and may be deleted at any moment. */
function whileUpUnleased(facts: NodeFacts): NodeDecision {
  const { node, lease } = facts;
  const obstacle = obstacleOf(facts);
  if (obstacle) return drainFor(node, obstacle, 'POWER_DOWN_ASAP');
  if (lease) return lease.problem ? drainFor(node, remarkOn(node.name, lease.problem)) : {};
  if (hasState(node, 'POWER_DOWN') && !hasJobs(node)) return {};
  return { open: true, ...drainFor(node, remark('NotLeased: The node is up, but has no lease yet.')) };
}

function withMachine({ node, simulated, isStale }: NodeFacts, { grant, problem }: LeaseRecord): NodeDecision {
  const [machine] = grant?.machines ?? [];
  const { address, objection } = machine ? chooseAddress(machine, node.address, simulated) : {};
  const comment = problem && remarkOn(node.name, problem);
  const keepsAddress = isStale && isIP(node.address ?? '') > 0;
  return { address: keepsAddress ? undefined : address, comment, ...drainFor(node, objection && remark(objection)) };
}

function retirementOf(facts: NodeFacts, lease: LeaseRecord): string | undefined {
  const { node, pool, nowMs } = facts;
  // A server in ERROR may still be running its jobs. If it is not, Slurm finds out by itself.
  if (lease.problem && isBroken(lease)) return remarkOn(node.name, lease.problem);
  if (pool.awaited.includes(lease.terms.name)) return remark(`${OUTDATED} The rollout of ${pool.ref} replaces it.`);
  const isTooOld = nowMs - (lease.grant?.atMs ?? nowMs) >= (pool.maxAgeMs ?? Infinity);
  return isTooOld ? remark(`${OUTDATED} It has reached the maxAge of ${pool.ref}.`) : closureOf(facts);
}

/** Why the pool would refuse a lease for the node. */
function closureOf({ node, pool }: NodeFacts): string | undefined {
  if (pool.isGone) return remark(`PoolUnavailable: ${pool.ref} is deleted, or is being deleted.`);
  const slot = parseMemberName(node.name)?.slot ?? Infinity;
  return slot < pool.max ? undefined : remark(`PoolFull: ${pool.ref} has a max of ${pool.max}, and no such member.`);
}

/** Why the node can have no machine. */
function obstacleOf(facts: NodeFacts): string | undefined {
  const { foreignLease } = facts;
  return closureOf(facts) ?? (foreignLease && remark(`MemberLeased: Another holder's ${foreignLease} is in the way.`));
}

/** Drains the node for as long as there is a reason to. */
function drainFor(node: SlurmNode, reason: string | undefined, state: NodeUpdate['state'] = 'DRAIN'): NodeUpdate {
  const isDrained = hasState(node, 'DRAIN');
  if (reason === undefined) return isDrained ? { state: 'UNDRAIN' } : {};
  return isDrained && node.reason?.includes(reason) ? {} : { state, reason };
}

/** A lost floating IP is put right under its holder. */
function isBroken({ problem }: LeaseRecord): boolean {
  return problem !== undefined && problem.reason !== 'AddressLost';
}

function hasJobs(node: SlurmNode): boolean {
  return hasState(node, 'ALLOCATED', 'MIXED');
}

function hasState({ states }: SlurmNode, ...wanted: string[]): boolean {
  return wanted.some((state) => states.has(state));
}

function withoutUndefined(decision: NodeDecision): NodeDecision {
  return Object.fromEntries(Object.entries(decision).filter(([, value]) => value !== undefined));
}
