// What a host's spec says of its node besides the image: BIOS, RAID, resource class and traits.
import type { HostSpec } from '../../model/spec.js';
import { nameSome } from '../../model/text.js';
import type { CleanStep, Cloud, Node } from '../../openstack/index.js';
import { setupFingerprint, type NodeView, type SetupStep } from '../../protocol/host.js';
import type { NodeStamp } from '../../protocol/node-stamp.js';
import { writeToNode } from '../ironic/conflicts.js';
import { patchNode } from '../ironic/nodes.js';
import { setStamp, stampOn } from '../ironic/stamp.js';
import { biosSteps, describeBiosDifferences } from './bios.js';
import { describeRaidDifference, RAID_STEPS, raidTargetOf } from './raid.js';

export function hasBios({ bios = {} }: HostSpec): boolean {
  return Object.keys(bios).length > 0;
}

export async function findDifferences(cloud: Cloud, spec: HostSpec, node: Node): Promise<NodeView['differences']> {
  const { bios = {}, resourceClass = node.resourceClass } = spec;
  const cached = hasBios(spec) ? await cloud.baremetal.listBiosSettings(node.uuid) : [];
  const { missing, dropped } = compareTraits(spec, node);
  const differences = {
    bios: describeBiosDifferences(bios, cached),
    raid: describeRaidDifference(spec, node),
    resourceClass: resourceClass === node.resourceClass ? undefined : `it has ${node.resourceClass ?? 'none'}`,
    traits: nameSome([...missing, ...dropped]) || undefined,
  };
  return Object.values(differences).some(Boolean) ? differences : undefined;
}

function compareTraits({ traits = [] }: HostSpec, node: Node): { missing: string[]; dropped: string[] } {
  return {
    missing: [...new Set(traits)].filter((trait) => !node.traits.includes(trait)),
    dropped: (stampOn(node)?.traits ?? []).filter((trait) => !traits.includes(trait)),
  };
}

/** Leaves the traits that others gave the node. Gives those that Muster has set, for the stamp. */
export async function setTraits(cloud: Cloud, spec: HostSpec, node: Node): Promise<string[] | undefined> {
  const { missing, dropped } = compareTraits(spec, node);
  const without = (traits: string[] = []): string[] => traits.filter((trait) => !dropped.includes(trait));
  if (missing.length + dropped.length > 0) {
    await writeToNode(cloud, node, (ironic) => ironic.setTraits(node.uuid, [...without(node.traits), ...missing]));
  }
  const own = [...new Set([...without(stampOn(node)?.traits), ...missing])];
  return own.length > 0 ? own : undefined;
}

/** Gives the clean steps to send. It compares again, as a try whose answer was lost may have done the work. */
export async function prepareSetup(cloud: Cloud, spec: HostSpec, node: Node, step: SetupStep): Promise<CleanStep[]> {
  if (step === 'bios') return biosSteps(spec.bios ?? {}, await cloud.baremetal.listBiosSettings(node.uuid));
  const stamp = stampOn(node);
  if (!stamp || !describeRaidDifference(spec, node)) return [];
  // The driver checks the target here, while the old volumes are still there.
  await writeToNode(cloud, node, (ironic) => ironic.setRaidTarget(node.uuid, raidTargetOf(spec)));
  const raid: NodeStamp['raid'] = { target: setupFingerprint(spec, 'raid'), replaces: node.raid.updatedAt };
  await patchNode(cloud, node, [setStamp({ ...stamp, raid })]);
  return RAID_STEPS;
}
