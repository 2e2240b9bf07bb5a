import { z } from 'zod';

export const MAX_TAGS = 50;

export const metadataSchema = z.record(z.string().regex(/^[a-zA-Z0-9\-_:. ]{1,255}$/), z.string().max(255));
export const tagsSchema = z.array(z.string().regex(/^[^,/]{1,60}$/)).max(MAX_TAGS);

export const flag = z.union([z.boolean(), z.stringbool()]);
const nic = z
  .strictObject({ uuid: z.guid(), port: z.guid().nullable(), fixed_ip: z.ipv4(), tag: z.string() })
  .partial();
const blockDevice = z.object({
  source_type: z.enum(['image', 'volume', 'blank']),
  destination_type: z.enum(['volume', 'local']).optional(),
  uuid: z.string().optional(),
  boot_index: z.coerce.number().nullish(),
  volume_size: z.coerce.number().int().min(1).optional(),
  delete_on_termination: flag.default(false),
});

export const createSchema = z.object({
  server: z.strictObject({
    name: z.string().min(1).max(255),
    description: z.string().max(255).nullish(),
    imageRef: z.union([z.guid(), z.literal('')]).optional(),
    flavorRef: z.union([z.string().min(1), z.int()]).transform(String),
    networks: z.union([z.enum(['none', 'auto']), z.array(nic)]).optional(),
    metadata: metadataSchema.default({}),
    tags: tagsSchema.optional(),
    key_name: z.string().optional(),
    user_data: z.string().max(65535).optional(),
    security_groups: z.array(z.strictObject({ name: z.string() })).default([]),
    availability_zone: z.string().optional(),
    config_drive: flag.default(false),
    block_device_mapping_v2: z.array(blockDevice).default([]),
    adminPass: z.string().optional(),
    hostname: z.string().optional(),
    min_count: z.literal(1).optional(),
    max_count: z.literal(1).optional(),
  }),
  'os:scheduler_hints': z.object({ group: z.guid().optional() }).optional(),
});

export type ServerRequest = z.infer<typeof createSchema>['server'];

/** The error message for a request that is invalid at this microversion but valid at another. */
export function microversionError(
  { networks, tags, description, hostname }: ServerRequest,
  version: number,
): string | undefined {
  if (version >= 37 && networks === undefined) return "'networks' is a required property";
  if (version < 37 && typeof networks === 'string') return `'${networks}' is not of type 'array'`;
  const tooNew = [
    version < 19 && description !== undefined && 'description',
    version < 52 && tags && 'tags',
    version < 90 && hostname && 'hostname',
  ].find(Boolean);
  return tooNew ? `Additional properties are not allowed ('${tooNew}' was unexpected)` : undefined;
}
