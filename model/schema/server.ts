import { z } from 'zod';
import { cloud, cloudName, duration, labels, name, positive, protect, retryPolicy } from './common.js';
import {
  floatingIp,
  networkEntry,
  volumes,
  type DataVolume,
  type NamedAddress,
  type NamedPort,
  type NamedVolume,
  type NetworkPort,
  type NewAddress,
} from './parts.js';
import { register } from './register.js';
import { objectionsToPreparedValues, serverUserData } from './user-data.js';

const oneOrMore = z.union([cloudName, z.array(cloudName).min(1, 'must list at least one').max(20)]);

const flavorRequirement = z
  .strictObject({ cores: positive.optional(), ramMb: positive.optional(), diskGb: positive.optional() })
  .refine((needs) => Object.keys(needs).length > 0, 'needs at least one of cores, ramMb and diskGb');

const metadata = z
  .record(
    z
      .string()
      .regex(/^[a-zA-Z0-9\-_:. ]{1,255}$/, 'may hold only letters, digits, spaces and - _ : .')
      .refine((key) => !/^muster:/i.test(key), 'must not start with "muster:", which marks ownership'),
    z.string().max(255, 'must be at most 255 characters'),
  )
  // Nova's default limit is 128, and the stamp takes five.
  .refine((items) => Object.keys(items).length <= 123, 'must have at most 123 items');

// Gives the SDK's type `ServerTemplate`, in which each network is a name. Programs rely on that.
const serverTemplate = z.strictObject({
  image: cloudName.describe('A name or id. A hidden image needs its id.'),
  flavor: z
    .union([...oneOrMore.options, flavorRequirement])
    .describe('A name or id, a list of them in order of preference, or the least that it must have.'),
  networks: z.array(cloudName),
  keyName: cloudName.optional(),
  userData: serverUserData.optional(),
  securityGroups: z.array(cloudName).max(100).optional(),
  availabilityZone: oneOrMore.optional(),
  metadata: metadata.optional(),
  tags: z
    .array(z.string().regex(/^[^/,]{1,60}$/u, 'must be 1 to 60 characters, without / or a comma'))
    .max(50)
    .optional(),
  configDrive: z.boolean().optional(),
  serverGroup: cloudName.optional(),
  bootVolume: z
    .strictObject({ sizeGb: positive, type: cloudName.optional() })
    .optional()
    .describe('Boots from a new volume, which is deleted with the server.'),
  floatingIp: z.strictObject({ network: cloudName }).optional(),
  readiness: z
    .strictObject({ tcpPort: positive.max(65_535), timeout: duration.optional() })
    .optional()
    .describe('Waits, 5m by default, for this port to take connections before registering.'),
  register: register.optional(),
});
export type PlainTemplate = z.infer<typeof serverTemplate>;
export const plainTemplate = serverTemplate;

/** A template that may also have parts which outlive its server, and zones to spread over. */
export interface ServerTemplate extends Omit<PlainTemplate, 'networks' | 'floatingIp' | 'availabilityZone'> {
  networks: (string | NetworkPort | NamedPort)[];
  floatingIp?: NewAddress | NamedAddress;
  volumes?: (DataVolume | NamedVolume)[];
  availabilityZone?: string | string[] | { spread: string[] };
}

const spread = z.strictObject({
  spread: z
    .array(cloudName)
    .min(1, 'must list at least one')
    .max(20)
    .refine((zones) => new Set(zones).size === zones.length, 'must not list a zone twice'),
});

const anyTemplate = serverTemplate.extend({
  networks: z.array(networkEntry).max(32).describe('Names or ids, or ports. [] for none.'),
  floatingIp: floatingIp.optional().describe("A floating IP for the server's first network."),
  volumes: volumes.optional().describe('Data volumes, which outlive every replacement of the server.'),
  availabilityZone: z
    .union([...oneOrMore.options, spread])
    .optional()
    .describe("A zone, a list in order of preference, or the zones to spread a pool's members over."),
}) satisfies z.ZodType<ServerTemplate>;

export const server = anyTemplate.superRefine((template, context) => {
  for (const message of objectionsToPreparedValues(template)) {
    context.addIssue({ code: 'custom', path: ['userData', 'template'], message });
  }
  if (template.networks.length > 0) return;
  if (template.register?.loadBalancer) {
    context.addIssue({ code: 'custom', path: ['register', 'loadBalancer'], message: 'needs at least one of networks' });
  }
  for (const key of ['floatingIp', 'readiness'] as const) {
    if (template[key]) context.addIssue({ code: 'custom', path: [key], message: 'needs at least one of networks' });
  }
});

export const serverPolicy = {
  ...retryPolicy,
  buildTimeout: duration.optional().describe('How long a server may stay in BUILD. Default 20m.'),
  deleteTimeout: duration.optional().describe('How long a delete may take before it shows as stuck. Default 5m.'),
  drainTimeout: duration.optional().describe('How long a registry may put off a removal. Default 10m.'),
  registerTimeout: duration.optional().describe('How long a registry may put off accepting a server. Default 15m.'),
  keepFailed: duration.optional().describe('How long a server that failed is kept to look at. Off by default.'),
  settle: duration.optional().describe('How long to look for a create whose answer was lost. Default 2m.'),
};

export const serverSpec = z.strictObject({
  kind: z.literal('Server'),
  name,
  cloud,
  labels,
  protect,
  server: serverTemplate,
  policy: z.strictObject(serverPolicy).optional(),
});
export type PlainServerSpec = z.infer<typeof serverSpec>;

export interface ServerSpec extends Omit<PlainServerSpec, 'server'> {
  server: ServerTemplate;
  /** The id of a server to import, in place of building one. */
  existing?: string;
}

export const anyServerSpec = serverSpec.extend({
  server,
  existing: z
    .guid("must be a server's id, as muster import prints it")
    .optional()
    .describe('The id of a server to import with apply --adopt, in place of building one.'),
}) satisfies z.ZodType<ServerSpec>;
