import type { Amounts } from '../model/quota.js';

/** One way to build a server: a flavor in a zone. */
export interface Choice {
  /** Names the choice for people, and in the list of choices that failed. */
  label: string;
  flavorId: string;
  zone?: string;
  /** Nova lists the zone as not available. */
  isDown?: true;
  amounts: Amounts;
}

/** A template with its names resolved to ids. Payloads and carried state keep it under the key `plan`. */
export interface ResolvedTemplate {
  imageId: string;
  networkIds: string[];
  securityGroupIds: string[];
  serverGroupId?: string;
  /** In order of preference. */
  choices: [Choice, ...Choice[]];
}
