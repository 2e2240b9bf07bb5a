import { z } from 'zod';
import { count, flag, listOf, metadata, optionalText, optionalTime, orElse, recordOf, text } from './fields.js';

export interface Address {
  network: string;
  address: string;
  version: number;
  type: 'fixed' | 'floating';
}

export interface Fault {
  code: number;
  message: string;
  createdAt?: string;
}

export interface Server {
  id: string;
  name: string;
  status: string;
  taskState?: string;
  metadata: Record<string, string>;
  addresses: Address[];
  /** A list can lack the fault that a read by id shows. */
  fault?: Fault;
  locked: boolean;
  projectId?: string;
  createdAt?: string;
  volumeIds: string[];
  /** Those of the volumes that Nova would delete with the server. */
  doomedVolumeIds: string[];
  configDrive: boolean;
  /** Absent for a server that boots from a volume. */
  imageId?: string;
  /** Before microversion 2.47 Nova shows only the id, and from then on all but the id. */
  flavor: Partial<Omit<Flavor, 'disabled'>>;
  /** Names, each once and in order. */
  securityGroups: string[];
  zone?: string;
  keyName?: string;
  /** Absent before microversion 2.26. */
  tags?: string[];
  /** Nova could not reach the server's cell. The empty name and metadata then say nothing about the server's owner. */
  partial: boolean;
}

const address = z.object({ addr: z.string(), version: orElse(z.number(), 4), 'OS-EXT-IPS:type': optionalText });

const size = orElse(z.coerce.number(), undefined);
const flavorOfServer = z
  .object({ id: optionalText, original_name: optionalText, vcpus: size, ram: size, disk: size })
  .transform((raw) => ({ id: raw.id, name: raw.original_name, cores: raw.vcpus, ramMb: raw.ram, diskGb: raw.disk }));

export const serverSchema: z.ZodType<Server> = z
  .object({
    id: z.string(),
    name: optionalText,
    status: orElse(z.string(), 'UNKNOWN'),
    'OS-EXT-STS:task_state': optionalText,
    metadata,
    addresses: recordOf(listOf(address)),
    fault: z.object({ code: count, message: text, created: optionalTime }).nullish(),
    locked: flag,
    tenant_id: optionalText,
    created: optionalTime,
    'os-extended-volumes:volumes_attached': listOf(z.object({ id: z.string(), delete_on_termination: flag })),
    config_drive: z.unknown().optional(),
    image: z.union([z.string().transform(() => undefined), z.object({ id: optionalText })]).nullish(),
    flavor: flavorOfServer.nullish(),
    security_groups: listOf(z.object({ name: text })),
    'OS-EXT-AZ:availability_zone': optionalText,
    key_name: optionalText,
    tags: z.array(z.string()).nullish(),
  })
  .transform(({ fault, ...raw }) => ({
    id: raw.id,
    name: raw.name ?? '',
    status: raw.status,
    // A cloud that keeps deleted servers for a while says "soft-deleting" for "deleting".
    taskState: raw['OS-EXT-STS:task_state']?.replace('soft-deleting', 'deleting'),
    metadata: raw.metadata,
    addresses: Object.entries(raw.addresses).flatMap(([network, entries]) =>
      entries.map((entry): Address => {
        const type = entry['OS-EXT-IPS:type'] === 'floating' ? 'floating' : 'fixed';
        return { network, address: entry.addr, version: entry.version, type };
      }),
    ),
    fault: fault ? { code: fault.code, message: fault.message.trim(), createdAt: fault.created } : undefined,
    locked: raw.locked,
    projectId: raw.tenant_id,
    createdAt: raw.created,
    volumeIds: raw['os-extended-volumes:volumes_attached'].map((volume) => volume.id),
    doomedVolumeIds: raw['os-extended-volumes:volumes_attached'].flatMap((it) =>
      it.delete_on_termination ? it.id : [],
    ),
    configDrive: /^(true|1)$/i.test(String(raw.config_drive)),
    imageId: raw.image?.id,
    flavor: raw.flavor ?? {},
    securityGroups: [...new Set(raw.security_groups.map(({ name }) => name))].sort(),
    zone: raw['OS-EXT-AZ:availability_zone'],
    keyName: raw.key_name,
    tags: raw.tags?.toSorted(),
    partial: raw.status === 'UNKNOWN' && raw.name === undefined,
  }));

export interface Flavor {
  id: string;
  name: string;
  cores: number;
  ramMb: number;
  diskGb: number;
  disabled: boolean;
}

export const flavorSchema: z.ZodType<Flavor> = z
  .object({
    id: z.string(),
    name: text,
    vcpus: z.coerce.number(),
    ram: z.coerce.number(),
    disk: count,
    'OS-FLV-DISABLED:disabled': flag,
  })
  .transform((raw) => ({
    id: raw.id,
    name: raw.name,
    cores: raw.vcpus,
    ramMb: raw.ram,
    diskGb: raw.disk,
    disabled: raw['OS-FLV-DISABLED:disabled'],
  }));

export interface Keypair {
  name: string;
  fingerprint: string;
}

export const keypairSchema: z.ZodType<Keypair> = z.object({ name: z.string(), fingerprint: text });

export interface Zone {
  name: string;
  available: boolean;
}

export const zoneSchema: z.ZodType<Zone> = z
  .object({ zoneName: z.string(), zoneState: z.object({ available: flag }).nullish() })
  .transform((raw) => ({ name: raw.zoneName, available: raw.zoneState?.available ?? true }));

export interface ServerGroup {
  id: string;
  name: string;
  policy?: string;
  memberCount: number;
  memberIds: string[];
}

export const serverGroupSchema: z.ZodType<ServerGroup> = z
  // Microversion 2.64 turned the list of policies into a single policy.
  .object({
    id: z.string(),
    name: text,
    policy: optionalText,
    policies: listOf(z.string()),
    members: listOf(z.string()),
  })
  .transform(({ id, name, policy, policies, members }) => ({
    id,
    name,
    policy: policy ?? policies[0],
    memberCount: members.length,
    memberIds: members,
  }));
