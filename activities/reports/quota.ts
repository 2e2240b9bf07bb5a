// For `muster quota`.
import type { Dimension } from '../../model/quota.js';
import type { QuotaReport } from '../../model/reports.js';
import type { ActivityContext } from '../context.js';
import { optionalDimensions, readQuotaSnapshot } from '../quota/snapshot.js';

export async function readQuota(context: ActivityContext, name: string): Promise<QuotaReport> {
  const pin = await context.pinProject(name);
  const optional = await optionalDimensions(await context.open(pin));
  const { usage, reserved, holds } = await readQuotaSnapshot(context, pin, optional);
  const line = (dimension: Dimension) => ({
    limit: usage[dimension]?.limit ?? null,
    used: usage[dimension]?.used ?? 0,
    reserved: reserved[dimension] ?? 0,
  });
  return {
    cloud: name,
    waiting: holds.filter(({ granted }) => !granted).length,
    cores: line('cores'),
    ramMb: line('ramMb'),
    instances: line('instances'),
    ...Object.fromEntries(optional.map((dimension) => [dimension, line(dimension)])),
  };
}
