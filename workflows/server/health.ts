import { describeCause, isIllHealth, type Cause } from '../../model/reasons.js';
import type { Condition } from '../../protocol/membership.js';
import type { ServerContext, ServerData } from './state.js';

/** Records what Nova or a registry says is wrong with a protected server, or that nothing is. */
export function recordHealth({ data, progress, policy }: ServerContext, trouble: Cause | undefined): void {
  const unchanged = data.unhealthy?.cause.reason === trouble?.reason;
  if (!unchanged) progress.addEvent(trouble ? describeCause(trouble) : 'The server has recovered.', trouble?.reason);
  if (!trouble) return void (data.unhealthy = undefined);
  const sinceMs = (unchanged && data.unhealthy?.sinceMs) || Date.now();
  const overdue = isIllHealth(trouble.reason) && Date.now() >= sinceMs + policy.unhealthyAfterMs;
  data.unhealthy = { cause: trouble, sinceMs, replaceable: overdue || trouble.reason === 'ServerGone' };
}

/** What Nova and each registry have said of the server. A source that has not been asked yet gives no condition. */
export function conditionsOf({ attempt, unhealthy }: ServerData): Condition[] {
  if (attempt?.created.server?.id === undefined) return [];
  const launched = attempt.finishedSteps.includes('boot');
  const healthy: Condition = {
    type: 'Healthy',
    source: unhealthy?.cause.reason === 'NodeUnhealthy' ? 'registries' : 'nova',
    ok: !unhealthy,
    reason: unhealthy?.cause.reason,
    sinceMs: unhealthy?.sinceMs,
  };
  return [
    { type: 'Launched', source: 'nova', ok: launched },
    ...(launched ? [healthy] : []),
    ...attempt.registrations.map(({ registry, done }): Condition => ({
      type: 'Registered',
      source: registry,
      ok: done,
    })),
  ];
}
