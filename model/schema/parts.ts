// The volumes, ports and floating IPs that outlive a server. docs/stateful.md tells users about them.
import { z } from 'zod';
import { NAME_PATTERN } from '../ref.js';
import { cloudName, positive } from './common.js';

const ipAddress = z.union([z.ipv4(), z.ipv6()], 'must be an IP address');
export const fixedIp = z.string().refine((text) => ipAddress.safeParse(text).success, 'must be an IP address');
const stable = z.boolean().optional();

const networkPort = z
  .strictObject({
    network: cloudName,
    subnet: cloudName.optional(),
    fixedIp: fixedIp.optional().describe('Not for pools.'),
    stable: stable.describe("Keeps the port, and so its address, for as long as the server's name exists."),
  })
  .refine(({ subnet, fixedIp, stable }) => fixedIp !== undefined || subnet === undefined || stable === true, {
    path: ['subnet'],
    error: 'needs stable: true, as only a port that Muster makes can ask for a subnet',
  })
  .refine(({ fixedIp, stable }) => fixedIp === undefined || stable !== false, {
    path: ['stable'],
    error: 'cannot be false with fixedIp, whose port is always stable',
  });
export type NetworkPort = z.infer<typeof networkPort>;

const namedPort = z.strictObject({ port: cloudName.describe('A port that exists. Not for pools.') });
export type NamedPort = z.infer<typeof namedPort>;

export const networkEntry = z.union([cloudName, networkPort, namedPort]);

const newAddress = z.strictObject({
  network: cloudName.describe('The external network to take it from.'),
  stable: stable.describe("Keeps the address for as long as the server's name exists."),
});
export type NewAddress = z.infer<typeof newAddress>;

const namedAddress = z.strictObject({
  address: z.ipv4('must be an IPv4 address').describe('A floating IP that the project has. Not for pools.'),
});
export type NamedAddress = z.infer<typeof namedAddress>;

export const floatingIp = z.union([newAddress, namedAddress]);

const dataVolume = z.strictObject({
  name: z.string().regex(NAME_PATTERN, 'must be up to 63 lower-case letters, digits and inner hyphens'),
  sizeGb: positive,
  type: cloudName.optional(),
  onDelete: z
    .enum(['keep', 'delete'])
    .optional()
    .describe("What becomes of it when the server's name goes. Default keep. It changes in place."),
});
export type DataVolume = z.infer<typeof dataVolume>;

const namedVolume = z.strictObject({ volume: cloudName.describe('A volume that exists. Not for pools.') });
export type NamedVolume = z.infer<typeof namedVolume>;

export const volumes = z
  .array(z.union([dataVolume, namedVolume]))
  .max(24)
  .superRefine((entries, context) => {
    const keys = entries.map((entry) => ('name' in entry ? `name ${entry.name}` : `volume ${entry.volume}`));
    for (const [index, key] of keys.entries()) {
      if (keys.indexOf(key) < index) context.addIssue({ code: 'custom', path: [index], message: 'is listed twice' });
    }
  });
