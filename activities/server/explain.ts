// Nova gives no codes for its refusals and faults, so they are told apart by their text. Each remedy names the spec's key.
import type { Cause, Reason } from '../../model/reasons.js';
import type { Cloud } from '../../openstack/index.js';
import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import { isExternalOnly } from '../template/warnings.js';

/** What can be said of a failure beyond the cloud's own words. */
export type Advice = Pick<Cause, 'reason' | 'remedy' | 'doomed' | 'groupIsFull'>;

const ROLLOUT = 'In a rollout, policy.maxUnavailable lets an old member go first.';
const orRole = (change: string): Advice => ({
  reason: 'Forbidden',
  remedy: `${change}, or give the worker's user the role that the cloud's policy asks for.`,
});

const FORBIDDEN: [RegExp, Advice][] = [
  [/zero disk/i, { reason: 'Forbidden', remedy: 'Add server.bootVolume, or set server.flavor to one with a disk.' }],
  [/:forced_host/, orRole('Take the host out of server.availabilityZone')],
  [/:attach_network/, orRole('Empty server.networks')],
  [/:attach_volume/, orRole('Leave out server.bootVolume')],
  [/^Policy doesn't allow/i, { reason: 'Forbidden' }],
  [
    /metadata items/i,
    { reason: 'InvalidRequest', remedy: 'Shorten server.metadata, or have the metadata_items quota raised.' },
  ],
  [
    /too many servers in group/i,
    {
      reason: 'QuotaExceeded',
      remedy: `Put fewer servers in server.serverGroup, or have the server_group_members quota raised. ${ROLLOUT}`,
      groupIsFull: true,
    },
  ],
  [/quota|ports exceeded|over (a|the) limit/i, { reason: 'QuotaExceeded' }],
];

/** For a 403 to a create. */
export function explainForbidden(detail: string): Advice {
  return FORBIDDEN.find(([pattern]) => pattern.test(detail))?.[1] ?? orRole('Change what Nova objects to');
}

const buildFailed = (remedy: string): Advice => ({ reason: 'BuildFailed', remedy });
const doomed = (change: string, reason: Reason = 'BuildFailed'): Advice => ({
  reason,
  remedy: `${change} Then apply again, or run muster retry.`,
  doomed: true,
});

/** A conversion also fails when one hypervisor's disk is full, so that dooms nothing. */
const FAULTS: [RegExp, Advice][] = [
  [/disk is (too small|smaller)/i, doomed('Give the image more disk with server.flavor or server.bootVolume.')],
  [/memory is too small/i, doomed('Set server.flavor to one with more RAM.')],
  [
    /Image \S+ is unacceptable(?!.*Unable to convert)/i,
    doomed('Upload the image again in a format that the cloud takes, or set server.image to another.'),
  ],
  [
    /requires port_security_enabled/i,
    doomed('Leave out server.securityGroups, or turn port security on for the network.'),
  ],
  [
    /No (fixed|more) IP addresses/i,
    buildFailed('The network has no free address: free one, or name another in server.networks.'),
  ],
  [
    /Failed to allocate the network/i,
    buildFailed("Ask the cloud's operator about Neutron, or name another network in server.networks."),
  ],
  [/block device|volume/i, buildFailed("Ask the cloud's operator about Cinder, or change server.bootVolume.")],
];

/** For a server that went to ERROR while it was being built. */
export async function explainFault(
  cloud: Cloud,
  fault: string,
  { networkIds, serverGroupId }: Pick<ResolvedTemplate, 'networkIds' | 'serverGroupId'>,
): Promise<Advice | undefined> {
  if (/No valid host|Anti-affinity/i.test(fault))
    return serverGroupId ? blameServerGroup(cloud, serverGroupId) : undefined;
  const blamed = /Failed to allocate the network\(s\),/.test(fault)
    ? await blameExternalNetwork(cloud, networkIds)
    : undefined;
  return blamed ?? FAULTS.find(([pattern]) => pattern.test(fault))?.[1];
}

async function blameServerGroup(cloud: Cloud, id: string): Promise<Advice | undefined> {
  const group = (await cloud.compute.listServerGroups()).find((each) => each.id === id);
  // The failed server is a member too.
  if (!group || group.memberCount < 2 || group.policy?.startsWith('soft-')) return undefined;
  const need =
    group.policy === 'affinity'
      ? 'all on one hypervisor, which may be full'
      : 'on separate hypervisors, and there may be too few';
  const remedy = `Server group "${group.name}" keeps its servers ${need}. Ask for fewer, or set server.serverGroup to a soft-${group.policy} group. ${ROLLOUT}`;
  return { reason: 'BuildFailed', remedy, groupIsFull: true };
}

/** Nova checks this policy only on the hypervisor, and its fault does not say that it did. */
async function blameExternalNetwork(cloud: Cloud, ids: string[]): Promise<Advice | undefined> {
  if ((await cloud.scope()).roles?.includes('admin')) return undefined;
  const external = (await Promise.all(ids.map((id) => cloud.network.findNetworks(id)))).flat().find(isExternalOnly);
  const remedy = `Network "${external?.name}" is external and not shared, so only admins may boot on it. Name another in server.networks, and take an address from this one with server.floatingIp.`;
  return external && doomed(remedy, 'Forbidden');
}
