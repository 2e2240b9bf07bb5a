// The limits and usage that a ledger grants against: a project's quota, or the permits of an Ironic.
import type { Amounts, Dimension, Usage } from '../../model/quota.js';
import { parseRef } from '../../model/ref.js';
import type { Cloud } from '../../openstack/index.js';
import type { Pin } from '../../protocol/pin.js';
import type { ActivityContext } from '../context.js';
import { isIronicScope, openIronic } from '../host/pin.js';
import { isMoving } from '../host/view.js';
import { stampOn } from '../ironic/stamp.js';

export interface UsageRequest {
  pin: Pin;
  dimensions: Dimension[];
  /** The workflows whose holds are granted. */
  holders: string[];
  /** The sum of the granted holds. */
  reserved: Amounts;
}

export async function readUsage(context: ActivityContext, request: UsageRequest): Promise<Usage> {
  const { pin, dimensions, holders, reserved } = request;
  const usage = isIronicScope(pin.scope)
    ? await readHostUsage(context, pin, holders)
    : await readProjectUsage(await context.open(pin), dimensions);
  context.options.onQuota?.(pin.scope, pin.cloud, usage, reserved);
  return enforcedUsage(usage);
}

/**
 * Under unified limits, Nova gives 0 for cores or RAM that have no registered limit, and since 2025.1 does not enforce
 * that. It cannot be told from a real limit of 0, so the create is sent and Nova decides.
 */
export function doubtfulLimits(usage: Usage): Dimension[] {
  return usage.instances?.limit === 0 ? [] : (['cores', 'ramMb'] as const).filter((key) => usage[key]?.limit === 0);
}

export function enforcedUsage(usage: Usage): Usage {
  const lifted = doubtfulLimits(usage).map((key) => [key, { ...usage[key], limit: null }]);
  return { ...usage, ...(Object.fromEntries(lifted) as Usage) };
}

/** Asks Nova, and only those other services that count one of the dimensions. */
export async function readProjectUsage(cloud: Cloud, dimensions: readonly Dimension[]): Promise<Usage> {
  const wants = (...some: Dimension[]): boolean => some.some((dimension) => dimensions.includes(dimension));
  const [compute, network, volume] = await Promise.all([
    cloud.compute.limits(),
    wants('ports', 'floatingIps') ? cloud.network.limits() : {},
    wants('volumes', 'gigabytes') ? cloud.volume.limits() : {},
  ]);
  return { ...compute, ...network, ...volume };
}

/** Counts the hosts that Ironic is working on without a permit: paused, overdue, or with a terminated workflow. */
async function readHostUsage(context: ActivityContext, pin: Pin, holders: readonly string[]): Promise<Usage> {
  const nodes = await (await openIronic(context, pin)).baremetal.listNodes();
  const withoutPermit = nodes.filter(isMoving).filter((node) => {
    const { installation, owner = '' } = stampOn(node) ?? {};
    return installation === pin.installation && parseRef(owner)?.kind === 'Host' && !holders.includes(owner);
  });
  return { hosts: { limit: context.options.maxHosts, used: withoutPermit.length } };
}
