import type { Amounts } from './quota.js';
import type { ServerTemplate } from './spec.js';

/** One way to build a server: a flavor in a zone. */
export interface Choice {
  /** Names it for people, and in the list of choices that failed. */
  label: string;
  flavorId: string;
  zone?: string;
  amounts: Amounts;
}

/** A template's names, resolved to ids. */
export interface ServerPlan {
  imageId: string;
  networkIds: string[];
  securityGroupIds: string[];
  serverGroupId?: string;
  /** In order of preference. */
  choices: [Choice, ...Choice[]];
}

/** One entry under a template's `register`. */
export interface Registration {
  registry: string;
  options: Record<string, unknown>;
}

export function registrationsOf({ register }: Pick<ServerTemplate, 'register'>): Registration[] {
  const { ironic, webhook, custom = {} } = register ?? {};
  const all = [...Object.entries({ ironic, webhook }), ...Object.entries(custom).sort(([a], [b]) => (a < b ? -1 : 1))];
  return all.flatMap(([registry, options]) => (options ? [{ registry, options }] : []));
}
