/** Where a resource lives. It is fixed at first use, so that swapped credentials cannot redirect the resource's work. */
export interface Pin {
  cloud: string;
  installation: string;
  projectId?: string;
  region?: string;
  /** Names the ledger and the audit that the resource shares with others: `project/ID/REGION` or `ironic/KEY`. */
  scope: string;
}
