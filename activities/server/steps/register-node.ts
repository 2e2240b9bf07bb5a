// Registering a server with one registry, and undoing that. The registry's driver does the work.
import { activityInfo } from '@temporalio/activity';
import type { Leftover } from '../../../model/status.js';
import { serverStays, specKeyOf } from '../../../model/template.js';
import { canonicalJson } from '../../../protocol/fingerprint.js';
import type { ActivityContext } from '../../context.js';
import { readServerBatched } from '../../nova/read.js';
import type {
  DeregisterCall,
  DeregisterResult,
  RegisterResult,
  RegistryCall,
  RegistryCheck,
} from '../../registries/driver.js';
import { registryDriverFor } from '../../registries/drivers.js';
import { overdueLeftover } from '../../registries/leftovers.js';
import { activityNow } from '../../support/clock.js';
import { NoNews } from '../../support/failures.js';
import { outgoing } from '../../support/outgoing.js';

/** What a driver has answered, and what else it can do. A worker of the first release says none of the latter. */
export interface Answer extends RegisterResult, DeregisterResult {
  hasHealth?: true;
  hasAfterDelete?: true;
  /** `awaitRegistry` can wait out this "not yet". */
  mayPoll?: true;
}

export type Question = (RegistryCall & { verb: 'register' }) | (DeregisterCall & { verb: 'deregister' });

interface Wait {
  last: Answer;
  /** Until then, another "not yet" is no news, whatever its words. */
  quietUntilMs: number;
  untilMs?: number;
}

export function checkRegistration(
  context: ActivityContext,
  check: RegistryCheck & { registry: string },
): Promise<void> {
  return registryDriverFor(context, check.registry).check(check);
}

export async function registerNode(context: ActivityContext, call: RegistryCall): Promise<Answer> {
  const driver = registryDriverFor(context, call.registry);
  return { ...(await driver.register(call)), hasHealth: driver.health && true };
}

export async function deregisterNode(context: ActivityContext, call: DeregisterCall): Promise<Answer> {
  const driver = registryDriverFor(context, call.registry);
  const result = await driver.deregister(call);
  if (result.notYetMs !== undefined) return { ...result, mayPoll: true };
  return { ...result, hasAfterDelete: driver.afterDelete && !serverStays(call.reason) ? true : undefined };
}

/** One try of a poll, which Temporal repeats for as long as the registry says "not yet" in the same words. */
export async function awaitRegistry(context: ActivityContext, request: Question & Wait): Promise<Answer> {
  const { last, quietUntilMs, untilMs = Infinity } = request;
  const noNews = ({ notYetMs = 0 }: Answer): NoNews => new NoNews(Math.min(notYetMs, untilMs - activityNow()));
  // The workflow has only just had `last`.
  if (activityInfo().attempt === 1) throw noNews(last);

  const asked = request.verb === 'register' ? registerNode(context, request) : deregisterNode(context, request);
  const answer = await outgoing(await asked, context.secrets);
  if (answer.notYetMs === undefined || activityNow() >= untilMs) return answer;
  const hasNewReceipt = canonicalJson(answer.receipt) !== canonicalJson(last.receipt);
  const hasNewWords = answer.message !== last.message || answer.remedy !== last.remedy;
  if (hasNewReceipt || (hasNewWords && activityNow() >= quietUntilMs)) return answer;
  throw noNews(answer);
}

/** Comes after the server's delete. Once `overdue`, a failure is given as a leftover. */
export async function cleanUpRegistration(
  context: ActivityContext,
  call: DeregisterCall & { prepared?: boolean },
): Promise<Leftover | undefined> {
  const driver = registryDriverFor(context, call.registry);
  // A server that has passed to another owner was not deleted, and still needs all that it was given.
  if (call.server.id && (await readServerBatched(await context.open(call.pin), call.server.id))) return undefined;
  try {
    if (call.prepared) await driver.withdraw?.(call);
    if (call.server.id) await driver.afterDelete?.(call);
    return undefined;
  } catch (error) {
    if (!call.overdue) throw error;
    return overdueLeftover(specKeyOf(call.registry), call, error);
  }
}

export function abandonRegistration(
  context: ActivityContext,
  call: RegistryCall & { draining?: boolean },
): Promise<Leftover | undefined> {
  return registryDriverFor(context, call.registry).abandon(call);
}
