// A project's usage together with its ledger's holds, for reports and metrics.
import type { Client } from '@temporalio/client';
import type { Dimension, Usage } from '../../model/quota.js';
import type { Cloud } from '../../openstack/index.js';
import { ledgerQuery, type LedgerSummary } from '../../protocol/ledger.js';
import type { Pin } from '../../protocol/pin.js';
import { ledgerId } from '../../protocol/workflows.js';
import type { ActivityContext } from '../context.js';
import { readProjectUsage } from './usage.js';
import { describeRun } from '../temporal/runs.js';

export interface QuotaSnapshot extends LedgerSummary {
  usage: Usage;
}

/** Reads the ledger first: a hold that is released between the two reads is then counted twice, and never missed. */
export async function readQuotaSnapshot(
  context: ActivityContext,
  pin: Pin,
  dimensions: readonly Dimension[],
): Promise<QuotaSnapshot> {
  const ledger = await readLedger(context.client, pin.scope);
  return { ...ledger, usage: await readProjectUsage(await context.open(pin), dimensions) };
}

/** A ledger that has ended would still answer a query, with holds that no longer count. */
async function readLedger(client: Client, scope: string): Promise<LedgerSummary> {
  const id = ledgerId(scope);
  const open = (await describeRun(client, id))?.state === 'open';
  return open ? client.workflow.getHandle(id).query(ledgerQuery) : { reserved: {}, holds: [] };
}

/** The dimensions that the cloud counts besides Nova's. */
export async function optionalDimensions(cloud: Cloud): Promise<Dimension[]> {
  const optional: Dimension[] = [];
  if (await cloud.has('network')) optional.push('ports', 'floatingIps');
  if (await cloud.has('volume')) optional.push('volumes', 'gigabytes');
  return optional;
}
