import { z } from 'zod';
import {
  cloud,
  cloudName,
  driverInfo,
  duration,
  httpUrl,
  labels,
  name,
  protect,
  retryPolicy,
  withoutPassword,
} from './common.js';
import { bios, mac, networks, raid, traits } from './host-setup.js';
import { hostUserData } from './user-data.js';

const hint = z.string().min(1, 'must not be empty').optional();

const rootDevice = z.strictObject({
  name: hint,
  by_path: hint,
  hctl: hint,
  model: hint,
  vendor: hint,
  serial: hint,
  wwn: hint,
  wwn_with_extension: hint,
  wwn_vendor_extension: hint,
  size: z.union([z.int().positive(), z.string().min(1)]).optional(),
  rotational: z.boolean().optional(),
});

const image = z.strictObject({
  url: httpUrl.describe('A whole-disk image.'),
  checksum: z
    .string()
    .min(1, 'must not be empty')
    .check(withoutPassword)
    .describe('Its SHA-256, SHA-512 or MD5, or the URL of a list of them.'),
  format: z.enum(['qcow2', 'raw', 'vmdk', 'vdi']).optional(),
});

const choice = cloudName.optional();
const interfaces = z.strictObject({
  bios: choice,
  boot: choice,
  deploy: choice,
  inspect: choice,
  management: choice,
  network: choice,
  power: choice,
  raid: choice,
  vendor: choice,
});

const policy = z.strictObject({
  ...retryPolicy,
  stepTimeout: duration
    .optional()
    .describe("How long one of Ironic's steps may take before it shows as a problem (1h)."),
});

export const hostSpec = z.strictObject({
  kind: z.literal('Host'),
  name,
  cloud,
  labels,
  protect,
  driver: cloudName.describe("Ironic's hardware type, such as redfish."),
  driverInfo: driverInfo.optional(),
  interfaces: interfaces.optional().describe("In place of the driver's defaults, as in boot: redfish-virtual-media."),
  bootMac: mac.optional(),
  resourceClass: z.string().min(1, 'must not be empty').max(80).optional(),
  traits: traits.optional().describe('Added to any that the node has from elsewhere.'),
  inspect: z.boolean().optional().describe('Has Ironic inspect the hardware once, before it is cleaned.'),
  erase: z.boolean().optional().describe('Consent to erase its disks. Without it, it is never cleaned or deployed.'),
  externallyProvisioned: z.boolean().optional().describe('It runs already: adopt it, and never clean or deploy it.'),
  bios: bios.optional().describe('BIOS settings, by the names that the BMC gives them. Set before the deploy.'),
  raid: raid.optional().describe('The RAID volumes to have, in place of all others. Needs erase.'),
  networks: networks.optional().describe('For an Ironic that uses Neutron: a port on each. [] to deploy without any.'),
  image: image.optional().describe('What to deploy. Without it the host is kept available.'),
  rootDevice: rootDevice.optional().describe("Ironic's root device hints: which disk gets the image."),
  bootMode: z.enum(['uefi', 'bios']).optional(),
  userData: hostUserData.optional(),
  networkData: z.record(z.string(), z.json()).optional().describe("The config drive's network_data.json."),
  online: z.boolean().optional().describe('The power state to hold. By default on once deployed, and else left alone.'),
  policy: policy.optional(),
});
export type HostSpec = z.infer<typeof hostSpec>;
