// A workflow's answer to `muster plan`.
import type { GoingMachine } from '../model/reports.js';
import { imageKey } from './sighting.js';

/** What a preview's request may have besides an apply's. */
export interface PreviewHints {
  /** What the name of the spec's image stands for now. */
  imageId?: string;
}

/** What an apply would meet, according to the workflow that would take it. */
export interface Preview {
  refusal?: string;
  changed: boolean;
  paused?: boolean;
  /** The resource is protected, now or by the new spec. So `--replace` is refused if it would replace anything. */
  protected?: true;
  standing?: CurrentPlacement;
}

/** The machines that a resource has already, measured against a spec that is not applied yet. */
export interface CurrentPlacement {
  /** Machines that exist, or whose quota is reserved. */
  placed: number;
  /** The placed machines that were built from another template. */
  outdated: number;
  /** The placed machines that leases hold, and that no apply takes away. */
  leased?: number;
  /** By the key of an image: how many of the machines with the spec's template were built from it. */
  images?: Record<string, number>;
  /** The references of those that have drifted. */
  drifted?: string[];
  /** The outdated machines would be built again. */
  replaces: boolean;
  /** Pools only: the first few members that would go, and how many would go without a replacement. */
  going?: { first: GoingMachine[]; deleted: number };
  /** Until when each flavor and zone that failed is avoided. */
  avoided?: Record<string, number>;
}

/** How many machines with the spec's template were built from another image than this one. */
export function countWithOldImage({ images = {} }: CurrentPlacement, imageId: string | undefined): number {
  return Object.entries(images).reduce(
    (sum, [key, count]) => (imageId && key !== imageKey(imageId) ? sum + count : sum),
    0,
  );
}
