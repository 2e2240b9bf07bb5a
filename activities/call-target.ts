// Which cloud or registry an activity calls, so that a worker can share its worker slots out among them.
import type { Pin } from '../protocol/pin.js';
import { describeRegistry } from './registries/drivers.js';

/** An activity's first argument is a cloud's name, a pin, a request that has a pin or a cloud, or registry calls. */
type FirstArgument = Partial<Pin> & { pin?: Pin; registry?: string; options?: Record<string, unknown> };

export function callTargetOf(firstArgument: unknown): string | undefined {
  if (Array.isArray(firstArgument)) return callTargetOf(firstArgument[0]);
  if (typeof firstArgument === 'string') return `cloud ${firstArgument}`;
  const { pin, cloud = pin?.cloud, registry, options } = (firstArgument ?? {}) as FirstArgument;
  return registry ? describeRegistry(registry, options ?? {}, cloud) : cloud && `cloud ${cloud}`;
}
