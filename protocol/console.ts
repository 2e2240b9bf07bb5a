import type { ServerTemplate } from '../model/spec.js';
import { preparationsOf } from '../model/template.js';
import type { Pin } from './pin.js';
import type { Owner } from './stamp.js';

export const MAX_CONSOLE_LINES = 1000;

export interface ConsoleRequest {
  pin: Pin;
  id: string;
  owner: Owner;
  /** How many of the last lines to give. */
  lines: number;
  /** The user data has values that a registry made for this server alone. No worker remembers those. */
  hasUnknownSecrets?: true;
}

export function hasUnknownSecrets(template: ServerTemplate): true | undefined {
  return preparationsOf(template).length > 0 || undefined;
}
