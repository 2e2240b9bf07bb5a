/** How Ironic's Redfish driver fits logical disks onto a machine's drives. It takes no account of existing volumes. */
import { z } from 'zod';
import { DRIVES, type RaidVolume } from './machines.js';
import { pythonRepr } from './python.js';
import { failInRedfish } from './redfish.js';
import { fail } from './step-failure.js';

export const RAID_LEVELS = ['JBOD', '0', '1', '2', '5', '6', '1+0', '5+0', '6+0'] as const;

export const logicalDisk = z.strictObject({
  size_gb: z.union([z.int().min(0), z.literal('MAX')]),
  raid_level: z.enum(RAID_LEVELS, {
    error: ({ input }) => `${pythonRepr(input)} is not one of ${pythonRepr(RAID_LEVELS)}`,
  }),
  volume_name: z.string().optional(),
  is_root_volume: z.boolean().optional(),
  share_physical_disks: z.boolean().optional(),
  disk_type: z.enum(['hdd', 'ssd']).optional(),
  interface_type: z.enum(['sata', 'scsi', 'sas']).optional(),
  number_of_physical_disks: z.int().min(1).optional(),
  controller: z.string().optional(),
  physical_disks: z.array(z.string()).optional(),
});
export type LogicalDisk = z.infer<typeof logicalDisk>;

/** How many of four drives a level can use, and how many of those hold no data. */
const SHAPES: Partial<Record<LogicalDisk['raid_level'], { counts: number[]; overhead: number }>> = {
  '0': { counts: [1, 2, 3, 4], overhead: 0 },
  '1': { counts: [2], overhead: 1 },
  '5': { counts: [3, 4], overhead: 1 },
  '6': { counts: [4], overhead: 2 },
  '1+0': { counts: [4], overhead: 2 },
  '5+0': { counts: [], overhead: 2 },
  '6+0': { counts: [], overhead: 4 },
};

/** Free GiB, by the drive's name. */
type Space = Map<string, number>;

function shapeOf({ raid_level: level }: LogicalDisk) {
  return SHAPES[level] ?? failInRedfish(`Cannot calculate spans for RAID level "${level}"`);
}

/** Takes the disk's room out of `space`, if it fits on these drives. */
function carve(space: Space, disk: LogicalDisk, drives: string[]): RaidVolume | undefined {
  const dataDrives = drives.length - shapeOf(disk).overhead;
  const room = Math.min(...drives.map((drive) => space.get(drive) ?? 0)) * dataDrives;
  const sizeGb = disk.size_gb === 'MAX' ? Math.floor(room) : disk.size_gb;
  if (dataDrives < 1 || room === 0 || sizeGb > room) return undefined;
  for (const drive of drives) space.set(drive, (space.get(drive) ?? 0) - sizeGb / dataDrives);
  return { raidLevel: disk.raid_level, sizeGb };
}

function onNamedDrives(space: Space, disk: LogicalDisk): RaidVolume {
  const volume = carve(space, disk, disk.physical_disks ?? []);
  return volume ?? failInRedfish('The physical disk space is not enough for the size of the logical disk');
}

/** Tries the fewest drives first. The volumes come out last first, as Ironic's do. */
function onAnyDrives(space: Space, [disk, ...rest]: LogicalDisk[]): RaidVolume[] | undefined {
  if (!disk) return [];
  if (disk.disk_type === 'hdd' || disk.interface_type === 'sata') return undefined;
  const usable = [...space]
    .filter(([, free]) => (disk.share_physical_disks ? free > 0 : free === DRIVES.sizeGb))
    .sort(([, a], [, b]) => a - b)
    .map(([drive]) => drive);
  for (const count of shapeOf(disk).counts) {
    if (count > usable.length || count !== (disk.number_of_physical_disks ?? count)) continue;
    const left = new Map(space);
    const volume = carve(left, disk, usable.slice(0, count));
    const others = volume && onAnyDrives(left, rest);
    if (volume && others) return [...others, volume];
  }
  return undefined;
}

export function layOut(nodeUuid: string, disks: LogicalDisk[]): RaidVolume[] {
  const [named, unnamed] = [disks.filter((disk) => disk.physical_disks), disks.filter((disk) => !disk.physical_disks)];
  const unbounded = unnamed.find(({ size_gb }) => size_gb === 'MAX');
  if (unbounded) {
    fail(
      `create_configuration called with invalid target_raid_configuration for node ${nodeUuid}. 'physical_disks' is missing from logical_disk while 'size_gb'='MAX' was requested: ${pythonRepr(unbounded)}`,
    );
  }
  const space: Space = new Map(Array.from({ length: DRIVES.count }, (_, index) => [`disk${index}`, DRIVES.sizeGb]));
  const sized = named.filter(({ size_gb }) => size_gb !== 'MAX').map((disk) => onNamedDrives(space, disk));
  const reserved = named.flatMap((disk) => disk.physical_disks ?? []);
  const placed =
    onAnyDrives(new Map([...space].filter(([drive]) => !reserved.includes(drive))), unnamed) ??
    failInRedfish('failed to find matching physical disks for all logical disks');
  const filling = named.filter(({ size_gb }) => size_gb === 'MAX').map((disk) => onNamedDrives(space, disk));
  return [...sized, ...placed, ...filling];
}
