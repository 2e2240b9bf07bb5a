// The allow-list. Each field is copied by name, so a key that a status gains later stays off the page.
import { MusterError, type LeaseStatus, type Listed, type Status, type StoryEntry } from '../client/index.js';
import { messageOf } from '../common/errors.js';
import { isReason, REASONS } from '../model/reasons.js';
import { withoutControls } from '../model/text.js';
import type { Failure, Resource, ShownProblem } from './snapshot.js';

type Source = (Status | Listed | LeaseStatus) & Pick<Listed, 'reason' | 'outdated'>;

const TERMINATED: ShownProblem = {
  reason: 'Terminated',
  message: 'The workflow was terminated. The cloud is as it was, and nothing looks after it.',
  remedy: 'Apply its spec again to pick it up; after that it can also be deleted.',
};

export function showResource(source: Source): Resource {
  const { ref, kind, name, cloud, phase, outdated, labels, createdAt, step, replicas, pool, lease } = source;
  const { serverId, image, flavor, zone, keptUntil, warnings, nodeUuid, provisionState, powerState } = source;
  return {
    ...{ ref, kind, name, cloud, phase, outdated, labels, createdAt, step, replicas, pool, lease },
    ...{ serverId, image, flavor, zone, keptUntil, warnings, nodeUuid, provisionState, powerState },
    paused: source.paused || undefined,
    protected: source.protected,
    problem: showProblem(source),
    addresses: source.addresses?.map(({ address }) => address),
    drifted: source.drift?.map(({ key }) => key),
    terms: source.kind === 'Lease' ? showTerms(source) : undefined,
  };
}

function showProblem({ phase, problem, reason }: Source): ShownProblem | undefined {
  if (phase === 'Terminated') return TERMINATED;
  if (problem) {
    const { reason, message, remedy, fault, requestId, since, nextAttemptAt } = problem;
    return { reason, message, remedy, fault, requestId, since, nextAttemptAt };
  }
  // A newer worker may know more reasons.
  return reason && { reason, remedy: isReason(reason) ? REASONS[reason].remedy : 'Run muster explain.' };
}

function showTerms({ pools, count, machines, expiresAt }: LeaseStatus): Resource['terms'] {
  return { pools, count, machines: machines.map(({ ref }) => ref), expiresAt };
}

export function showEntry({ at, text, reason, by, revision, changed }: StoryEntry): StoryEntry {
  return { at, text, reason, by, revision, changed };
}

export function showFailure(error: unknown): Failure {
  return error instanceof MusterError
    ? { code: error.code, message: error.message, nextStep: error.nextStep }
    : { code: 'InternalError', message: messageOf(error), nextStep: 'This is a bug in Muster. Please report it.' };
}

/** Without the characters with which a cloud's text could reorder the page's own. */
export function toJson(value: object): string {
  return JSON.stringify(value, (_key, each: unknown) =>
    typeof each === 'string' ? withoutControls(each.replace(/[\t\r\n]+/g, ' ')) : each,
  );
}
