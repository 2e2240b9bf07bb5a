// What is set up on a host before its deploy: BIOS settings, RAID volumes and network ports.
import { z } from 'zod';
import { MAC_PATTERN } from '../mac-address.js';
import { cloudName, positive } from './common.js';
import { fixedIp } from './parts.js';

export const mac = z.string().regex(MAC_PATTERN, 'must be a MAC address, such as 52:54:00:12:34:56');

export const bios = z.record(
  z.string().min(1, 'must not be empty').max(255),
  z.union([z.string(), z.number(), z.boolean()], 'must be text, a number, true or false'),
);
export type BiosSettings = z.infer<typeof bios>;

const FEWEST_DISKS = { JBOD: 1, '0': 1, '1': 2, '2': 3, '5': 3, '6': 4, '1+0': 4, '5+0': 6, '6+0': 8 };
const LEVELS = Object.keys(FEWEST_DISKS) as (keyof typeof FEWEST_DISKS)[];

const logicalDisk = z
  .strictObject({
    // YAML reads an unquoted level as a number.
    level: z.literal([...LEVELS, 0, 1, 2, 5, 6], `must be one of ${LEVELS.join(', ')}`),
    sizeGb: z.union([positive, z.literal('MAX')], 'must be a whole number of GiB, or MAX'),
    name: cloudName.optional(),
    root: z.boolean().optional().describe('Marks the root volume. rootDevice chooses the disk that gets the image.'),
    controller: cloudName.optional().describe("As the driver names it, or software for the agent's software RAID."),
    physicalDisks: z.array(cloudName).min(1, 'must list at least one').optional(),
    diskCount: positive.optional(),
    diskType: z.enum(['hdd', 'ssd']).optional(),
    interfaceType: z.enum(['sata', 'scsi', 'sas']).optional(),
    sharePhysicalDisks: z.boolean().optional(),
  })
  .superRefine(({ level, controller, physicalDisks, diskCount }, context) => {
    const object = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
    const count = physicalDisks ? new Set(physicalDisks).size : diskCount;
    if (physicalDisks && controller === undefined) object('physicalDisks', 'needs controller');
    if (diskCount !== undefined && diskCount !== count) object('diskCount', 'must agree with physicalDisks');
    if (count !== undefined && count < FEWEST_DISKS[level]) {
      object(physicalDisks ? 'physicalDisks' : 'diskCount', `RAID ${level} needs ${FEWEST_DISKS[level]} disks or more`);
    }
  });
export type LogicalDisk = z.infer<typeof logicalDisk>;

export const raid = z.strictObject({
  logicalDisks: z
    .array(logicalDisk)
    .min(1, 'must list at least one')
    .max(64)
    .refine((disks) => disks.filter(({ root }) => root).length <= 1, 'must not have more than one root volume'),
});

const hostPort = z.strictObject({
  network: cloudName,
  subnet: cloudName.optional(),
  fixedIp: fixedIp.optional(),
  mac: mac.optional().describe('The NIC to attach it to. By default Ironic chooses, beginning with bootMac.'),
});
export type HostPort = z.infer<typeof hostPort>;

export const networks = z.array(z.union([cloudName, hostPort])).max(32);

// Ironic knows the standard traits, whose list grows with each release.
const TRAIT_PATTERN = /^(CUSTOM|COMPUTE|HW|STORAGE|MISC|OWNER)_[A-Z0-9_]{1,240}$/;

export const traits = z
  .array(z.string().regex(TRAIT_PATTERN, 'must be a standard trait, or CUSTOM_ and then capitals, digits and _'))
  .max(50);
