import { describeCause, type Cause } from '../../model/reasons.js';
import type { HostSpec } from '../../model/spec.js';
import type { Status } from '../../model/status.js';
import { assign } from '../runtime/assign.js';
import type { Verdict } from '../runtime/resource.js';
import type { Start } from '../runtime/state.js';
import { supervise } from '../runtime/supervise.js';
import { converge } from './converge.js';
import { decideAbandon, decideRemoval, decideRollback, decideTowardsSpec } from './decide.js';
import { discover, discoverForRemoval } from './discover.js';
import { releasePermit } from './permit.js';
import { releasePorts } from './ports.js';
import { startHost } from './start.js';
import type { HostContext } from './state.js';

/** Owns one bare-metal host, from its enrollment until its node is gone. */
export async function provisionHost(spec: HostSpec, start?: Start): Promise<Status> {
  const { host, controls } = startHost(spec, start);
  return supervise(host, controls, {
    kind: 'Host',
    specIsChecked: start?.carried !== undefined,
    maintain: () => maintain(host),
    onFailedAttempt: (cause) => recordFailedAttempt(host, cause),
    remove: () => remove(host),
  });
}

async function maintain(host: HostContext): Promise<void> {
  const { data } = host;
  if (data.needsRollback) await converge(host, decideRollback);
  data.needsRollback = false;
  await host.waitOutBackoff();
  if (!host.knownPin) await discover(host);
  data.nudged = false;
  const blocker = await converge(host, decideTowardsSpec);
  if (data.hasPorts && !host.spec.image && !data.deployed) await releasePorts(host, false);
  await idleUntilNudged(host, blocker);
}

/** Shows how the host is doing, and idles, adding nothing to the history, until the audit or a person asks for another read. */
async function idleUntilNudged(host: HostContext, blocker: Cause | undefined): Promise<void> {
  host.conclude(() => (blocker ? blockedBy(host, blocker) : 'converged'));
  host.retries.clearFailedCall();
  host.data.idle = true;
  await host.waitUntil(() => host.data.nudged === true);
}

function blockedBy({ progress, intent }: HostContext, cause: Cause): Verdict {
  if (progress.problem?.message !== cause.message) progress.addEvent(describeCause(cause), cause.reason);
  const stillServes = progress.hasBeenReady && !intent.ending && cause.reason === 'NodeInMaintenance';
  return { phase: stillServes ? 'Degraded' : 'Blocked', cause };
}

function recordFailedAttempt({ data, retries }: HostContext, cause: Cause): void {
  const needsRollback = cause.reason === 'DeployFailed' && data.node?.state === 'deploy failed';
  assign(data, { needsRollback, staleSecrets: true, idle: false });
  retries.recordFailedAttempt(cause);
}

async function remove(host: HostContext): Promise<void> {
  const { data } = host;
  if (!host.knownPin) await discoverForRemoval(host);
  if (!host.knownPin) return;
  await releasePermit(host);
  const abandoning = host.intent.ending === 'keep';
  for (;;) {
    data.nudged = false;
    const blocker = await converge(host, abandoning ? decideAbandon : decideRemoval);
    if (!blocker) break;
    await idleUntilNudged(host, blocker);
  }
  // A terminated run may have made ports that this run has not heard of.
  const mayHavePorts = data.hasPorts ?? Boolean(host.spec.networks?.length);
  if (mayHavePorts && !data.sparesNewerNode) await releasePorts(host, abandoning || data.deployed !== undefined);
  const { node } = data;
  if (node && node.uuid === data.uuid) {
    const why = data.sparesNewerNode ? 'It is newer than this history' : 'Ironic is still working on it';
    const note = node.stamped ? `${why}, so it still bears the stamp.` : undefined;
    host.progress.addLeftover({ kind: 'node', id: node.uuid, name: host.spec.name, note });
  }
  // After a delete, a later host of the same name must not take the machine to be deployed.
  if (!abandoning && !data.sparesNewerNode) data.deployed = undefined;
}
