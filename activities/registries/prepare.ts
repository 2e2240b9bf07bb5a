// The values that registries make for one attempt's user data.
import { setTimeout } from 'node:timers/promises';
import type { PreparedValue } from '../../model/placeholders.js';
import type { ServerTemplate } from '../../model/spec.js';
import { preparationsOf, specKeyOf } from '../../model/template.js';
import type { ActivityContext } from '../context.js';
import { activityNow } from '../support/clock.js';
import { Failure } from '../support/failures.js';
import type { PrepareCall, RegistryDriver } from './driver.js';
import { registryDriverFor } from './drivers.js';

/** By the registry's name in the spec, and then by key. */
export type PreparedValues = Map<string, Record<string, string>>;

export async function prepareValues(
  context: ActivityContext,
  template: ServerTemplate,
  attempt: Omit<PrepareCall, 'registry' | 'options'>,
  untilMs: number,
): Promise<PreparedValues> {
  const values: PreparedValues = new Map();
  for (const registration of preparationsOf(template)) {
    const { registry } = registration;
    const deadline = setTimeout(Math.max(1, untilMs - activityNow()), undefined, { ref: false });
    const made = await Promise.race([preparerFor(context, registry)({ ...attempt, ...registration }), deadline]);
    if (!made) {
      const details = { remedy: 'Work goes on when that registry answers in time.', repeat: 'call' } as const;
      throw new Failure('RegistrationFailed', `${registry} was too slow to prepare the user data.`, details);
    }
    const source = specKeyOf(registry);
    // A custom registry may be named like one that is built in, whose values then come first.
    values.set(source, { ...made, ...values.get(source) });
  }
  return values;
}

export function preparerFor(context: ActivityContext, registry: string): NonNullable<RegistryDriver['prepare']> {
  const { prepare } = registryDriverFor(context, registry);
  if (prepare) return prepare;
  const remedy = 'Give that registry a prepare method, on every worker, or take the placeholder out.';
  const message = `The user data asks registry ${registry} for a value, but it prepares none.`;
  throw new Failure('RegistrationFailed', message, { remedy, repeat: 'call', needsPerson: true });
}

export function requireValue(values: PreparedValues, { source, key }: PreparedValue): string {
  const made = values.get(source) ?? {};
  const value = made[key];
  if (typeof value === 'string') return value;
  const message = `Registry ${source} prepared no text named ${key}. It gave: ${Object.keys(made).join(', ') || 'nothing'}.`;
  throw new Failure('RegistrationFailed', message, {
    remedy: 'Correct the placeholder, or the registry.',
    needsPerson: true,
  });
}
