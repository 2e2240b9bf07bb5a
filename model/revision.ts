import type { SpecChange } from './diff.js';
import type { Spec } from './spec.js';

/** One spec that a resource has had. */
export interface Revision {
  /** Counts up from 1. */
  revision: number;
  /** Absent for a spec that was applied before the workflow kept revisions. */
  at?: string;
  /** Who asked, in the client's own words. Absent if the request came straight through Temporal. */
  by?: string;
  action: 'apply' | 'scale' | 'rollback';
  /** For a rollback: the revision whose spec it took. */
  restores?: number;
  /** Against the revision before. Long values are cut short. */
  changes: SpecChange[];
  spec: Spec;
}
