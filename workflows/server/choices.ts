// Which flavor and zone to try, for a server and for a pool alike.
import type { Cause } from '../../model/reasons.js';
import type { Choice, ResolvedTemplate } from '../../protocol/resolved-template.js';

/** Long enough to fill a pool elsewhere, short enough to return to the first choice when it has room again. */
const AVOID_MS = 30 * 60_000;
export const NEXT_CHOICE_DELAY_MS = 1000;

/** Until when each choice, by its label, is avoided. */
export type AvoidedChoices = Record<string, number>;

/** The first choice that has not failed lately. If all have failed, the choice that failed longest ago. */
export function pickChoice(
  { choices }: Pick<ResolvedTemplate, 'choices'>,
  avoided: AvoidedChoices,
  nowMs: number,
): Choice {
  const freeAtMs = ({ label, isDown }: Choice): number => (isDown ? Infinity : Math.max(nowMs, avoided[label] ?? 0));
  return choices.reduce((best, choice) => (freeAtMs(choice) < freeAtMs(best) ? choice : best));
}

/** Remembers a choice whose build failed. While another choice is untried, gives a short delay to use in place of the backoff. */
export function avoidChoice(
  avoided: AvoidedChoices,
  resolved: Pick<ResolvedTemplate, 'choices'> | undefined,
  label: string | undefined,
  cause: Cause,
  nowMs: number,
): number | undefined {
  if (label === undefined || (cause.reason !== 'BuildFailed' && cause.reason !== 'BuildTimeout')) return undefined;
  avoided[label] = nowMs + AVOID_MS;
  return resolved?.choices.some((choice) => isUntried(choice, avoided, nowMs)) ? NEXT_CHOICE_DELAY_MS : undefined;
}

export function isUntried({ label, isDown }: Choice, avoided: AvoidedChoices, nowMs: number): boolean {
  return !isDown && (avoided[label] ?? 0) <= nowMs;
}

/** The choices in these zones. If there is none, as for a member that was given one in another zone, all are moved. */
export function choicesIn(
  { choices }: ResolvedTemplate,
  zones: readonly string[] | undefined,
): ResolvedTemplate['choices'] {
  if (!zones) return choices;
  const [first, ...others] = choices.filter(({ zone }) => zone !== undefined && zones.includes(zone));
  if (first) return [first, ...others];
  const [zone] = zones;
  const moved = (choice: Choice): Choice => {
    const flavor = choice.zone ? choice.label.slice(0, -` in ${choice.zone}`.length) : choice.label;
    return { ...choice, label: `${flavor} in ${zone}`, zone, isDown: undefined };
  };
  return [moved(choices[0]), ...choices.slice(1).map(moved)];
}
