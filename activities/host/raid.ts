// Compares a host's `raid` with the volumes that Ironic last saw, and says how to build them.
import type { HostSpec } from '../../model/spec.js';
import type { CleanStep, Node, RaidVolume } from '../../openstack/index.js';
import { logicalDisksOf, setupFingerprint } from '../../protocol/host.js';
import { stampOn } from '../ironic/stamp.js';

type Wanted = NonNullable<ReturnType<typeof logicalDisksOf>>[number];

/** A create alone adds to the volumes that are there. */
export const RAID_STEPS: CleanStep[] = [
  { interface: 'raid', step: 'delete_configuration' },
  { interface: 'raid', step: 'create_configuration' },
];

/** Ironic accepts these in a target, and its Redfish driver fails on them after it has deleted the old volumes. */
const LEVELS_THAT_REDFISH_LACKS = ['JBOD', '2'];
const GIB = 2 ** 30;

export function raidTargetOf(spec: HostSpec): object[] {
  return (logicalDisksOf(spec) ?? []).map((disk) => ({
    raid_level: disk.level,
    size_gb: disk.sizeGb,
    volume_name: disk.name,
    is_root_volume: disk.root,
    controller: disk.controller,
    physical_disks: disk.physicalDisks,
    number_of_physical_disks: disk.diskCount,
    disk_type: disk.diskType,
    interface_type: disk.interfaceType,
    share_physical_disks: disk.sharePhysicalDisks,
  }));
}

/** Controllers round a size to whole stripes. */
function suits(volume: RaidVolume, { level, sizeGb }: Wanted): boolean {
  if (volume.level !== level) return false;
  return sizeGb === 'MAX' || Math.abs((volume.sizeGb ?? 0) - sizeGb) <= Math.max(1, sizeGb / 100);
}

function allSuit(volumes: RaidVolume[], disks: Wanted[]): boolean {
  const left = [...volumes];
  // MAX suits any size, so it chooses last.
  const inOrder = [...disks].sort((a, b) => Number(a.sizeGb === 'MAX') - Number(b.sizeGb === 'MAX'));
  for (const disk of inOrder) {
    const index = left.findIndex((volume) => suits(volume, disk));
    if (index < 0) return false;
    left.splice(index, 1);
  }
  return left.length === 0;
}

function describeVolumes(volumes: { level: string; sizeGb?: number | 'MAX' }[]): string {
  const sizeOf = (sizeGb: unknown): string => (typeof sizeGb === 'number' ? `${sizeGb} GiB` : 'MAX');
  return volumes.map(({ level, sizeGb }) => `RAID ${level} of ${sizeOf(sizeGb)}`).join(', ') || 'no volume';
}

/** Ironic reports only levels and sizes. The stamp tells whether Muster built the volumes from another target. */
export function describeRaidDifference(spec: HostSpec, node: Node): string | undefined {
  const disks = logicalDisksOf(spec);
  if (!disks) return undefined;
  const { volumes, updatedAt } = node.raid;
  if (!allSuit(volumes, disks)) return `it has ${describeVolumes(volumes)} instead of ${describeVolumes(disks)}`;
  const sent = stampOn(node)?.raid;
  const isCurrent = !sent || (sent.target === setupFingerprint(spec, 'raid') && sent.replaces !== updatedAt);
  return isCurrent ? undefined : 'its volumes were built for another target';
}

/** `driveBytes` are the sizes of the physical drives, if they are known. */
export function objectToRaid(spec: HostSpec, raidInterface = '', driveBytes: number[] = []): string | undefined {
  const disks = logicalDisksOf(spec) ?? [];
  const objection = raidInterface.includes('redfish') ? disks.map(objectForRedfish).find(Boolean) : undefined;
  if (objection || driveBytes.length === 0) return objection;
  const mostDisks = Math.max(...disks.map(({ physicalDisks, diskCount = 0 }) => physicalDisks?.length ?? diskCount));
  if (mostDisks > driveBytes.length) return `a volume needs ${mostDisks} disks, and it has ${driveBytes.length}`;
  const haveGb = Math.floor(driveBytes.reduce((sum, bytes) => sum + bytes, 0) / GIB);
  const needGb = disks.reduce((sum, disk) => sum + leastRawGb(disk), 0);
  return needGb > haveGb ? `the volumes need ${needGb} GiB of disks or more, and it has ${haveGb}` : undefined;
}

function leastRawGb({ level, sizeGb }: Wanted): number {
  const copies = level === '1' || level === '1+0' ? 2 : 1;
  return sizeGb === 'MAX' ? 0 : copies * sizeGb;
}

function objectForRedfish(disk: Wanted): string | undefined {
  const { level, sizeGb, controller, interfaceType, physicalDisks, diskCount } = disk;
  if (LEVELS_THAT_REDFISH_LACKS.includes(level)) return `Redfish has no RAID level ${level}`;
  if (controller === 'software') return 'software RAID needs interfaces.raid: agent';
  if (sizeGb === 'MAX' && !physicalDisks) return 'with Redfish, a size of MAX needs physicalDisks';
  if (interfaceType === 'scsi') return 'Redfish has no interfaceType scsi';
  const count = physicalDisks?.length ?? diskCount ?? 2;
  return level === '1' && count !== 2 ? 'Redfish builds RAID 1 from exactly 2 disks' : undefined;
}
