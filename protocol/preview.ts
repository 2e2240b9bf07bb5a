// A workflow's answer to `muster plan`.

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
  /** Until when each flavor and zone that failed is avoided. */
  avoided?: Record<string, number>;
}
