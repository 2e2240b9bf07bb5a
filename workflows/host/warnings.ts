// What a person should know of a host, although it stops nothing.
import type { HostSpec } from '../../model/spec.js';
import { SETUP_STEPS, type NodeView } from '../../protocol/host.js';

export function warningsOf(spec: HostSpec, { uuid, state, cleans, differences = {} }: NodeView): string[] {
  const warnings = [];
  if (spec.erase && cleans === false) {
    warnings.push(`Automated cleaning is off for node ${uuid}, so Ironic does not erase its disks.`);
  }
  if (state !== 'active') return warnings;
  for (const key of [...SETUP_STEPS, 'resourceClass'] as const) {
    if (differences[key]) warnings.push(`${key} is not applied to a deployed machine: ${differences[key]}.`);
  }
  return warnings;
}
