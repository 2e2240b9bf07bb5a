// Which flavor and zone to try, for a server and for a pool alike.
import type { Cause } from '../../model/reasons.js';
import type { Choice, ResolvedTemplate } from '../../protocol/resolved-template.js';

/** Long enough to fill a pool elsewhere, short enough to return to the first choice when it has room again. */
const AVOID_MS = 30 * 60_000;
export const NEXT_CHOICE_DELAY_MS = 1000;

/** Until when each choice, by its label, is avoided. */
export type AvoidedChoices = Record<string, number>;

/** The first choice that has not failed lately. If all have failed, the choice that failed longest ago. */
export function pickChoice({ choices }: ResolvedTemplate, avoided: AvoidedChoices, nowMs: number): Choice {
  const freeAtMs = ({ label }: Choice): number => Math.max(nowMs, avoided[label] ?? 0);
  return choices.reduce((best, choice) => (freeAtMs(choice) < freeAtMs(best) ? choice : best));
}

/** Remembers a choice whose build failed. While another choice is untried, gives a short delay to use in place of the backoff. */
export function avoidChoice(
  avoided: AvoidedChoices,
  resolved: ResolvedTemplate | undefined,
  label: string | undefined,
  cause: Cause,
  nowMs: number,
): number | undefined {
  if (label === undefined || (cause.reason !== 'BuildFailed' && cause.reason !== 'BuildTimeout')) return undefined;
  avoided[label] = nowMs + AVOID_MS;
  return resolved?.choices.some((choice) => (avoided[choice.label] ?? 0) <= nowMs) ? NEXT_CHOICE_DELAY_MS : undefined;
}
