import { z } from 'zod';
import { flag, listOf, optionalText, optionalTime, orElse, recordOf, text } from './fields.js';

export interface Node {
  uuid: string;
  name?: string;
  driver: string;
  /** Ironic masks the passwords. */
  driverInfo: Record<string, unknown>;
  provisionState: string;
  targetProvisionState?: string;
  /** May be missing in a list of nodes. */
  createdAt?: string;
  provisionUpdatedAt?: string;
  inspectedAt?: string;
  powerState?: string;
  targetPowerState?: string;
  lastError?: string;
  maintenance: boolean;
  maintenanceReason?: string;
  fault?: string;
  /** The conductor that holds the node's lock. */
  reservation?: string;
  instanceUuid?: string;
  instanceInfo: Record<string, unknown>;
  properties: Record<string, unknown>;
  extra: Record<string, unknown>;
  owner?: string;
  // A list of nodes lacks the rest.
  /** Such as `{ deploy: 'direct' }` for Ironic's `deploy_interface`. */
  interfaces: Record<string, string>;
  resourceClass?: string;
  traits: string[];
  /** Absent if the node follows the conductor's setting. */
  automatedClean?: boolean;
  retired: boolean;
  retiredReason?: string;
  protected: boolean;
  protectedReason?: string;
  disablePowerOff: boolean;
  /** The volumes as Ironic last saw them, which is when it last changed them. */
  raid: { volumes: RaidVolume[]; updatedAt?: string };
}

export interface RaidVolume {
  level: string;
  /** Software RAID reports MAX as it was asked for. */
  sizeGb?: number;
}

export interface NewNode extends Partial<
  Pick<Node, 'uuid' | 'name' | 'driverInfo' | 'instanceUuid' | 'instanceInfo' | 'properties' | 'extra' | 'owner'>
> {
  driver: string;
  resourceClass?: string;
  /** Such as `{ deploy: 'direct' }` for Ironic's `deploy_interface`. */
  interfaces?: Record<string, string>;
}

const anything = recordOf(z.unknown());
/** Ironic gives some numbers as text. */
export const optionalNumber = z
  .union([z.number(), z.string().min(1).transform(Number).pipe(z.number())])
  .optional()
  .catch(undefined);

const listedNode = z.object({
  uuid: z.string(),
  name: optionalText,
  driver: text,
  driver_info: anything,
  provision_state: text,
  target_provision_state: optionalText,
  created_at: optionalTime,
  provision_updated_at: optionalTime,
  inspection_finished_at: optionalTime,
  power_state: optionalText,
  target_power_state: optionalText,
  last_error: optionalText,
  maintenance: flag,
  maintenance_reason: optionalText,
  fault: optionalText,
  reservation: optionalText,
  instance_uuid: optionalText,
  instance_info: anything,
  properties: anything,
  extra: anything,
  owner: optionalText,
});

const raidVolume = z
  .object({ raid_level: z.coerce.string(), size_gb: optionalNumber })
  .transform((raw) => ({ level: raw.raid_level, sizeGb: raw.size_gb }));

const rawNode = listedNode.loose().extend({
  resource_class: optionalText,
  traits: listOf(z.string()),
  automated_clean: orElse(z.boolean(), undefined),
  retired: flag,
  retired_reason: optionalText,
  protected: flag,
  protected_reason: optionalText,
  disable_power_off: flag,
  // Each driver writes this in its own way, and an odd one must not hide the whole node.
  raid_config: z
    .object({ logical_disks: listOf(raidVolume), last_updated: optionalText })
    .optional()
    .catch(undefined),
});

/** The fields whose names match, under the part of the name that the pattern captures. */
function fieldsLike<T>(raw: object, pattern: RegExp, schema: z.ZodType<T>): Record<string, T> {
  return Object.fromEntries(
    Object.entries(raw).flatMap(([field, value]) => {
      const [kind, parsed] = [pattern.exec(field)?.[1], schema.safeParse(value)];
      return kind !== undefined && parsed.success ? [[kind, parsed.data]] : [];
    }),
  );
}

/** Ironic refuses `created_at` among the fields of a list. */
export const NODE_FIELDS = Object.keys(listedNode.omit({ created_at: true }).shape);

export const nodeSchema: z.ZodType<Node> = rawNode.transform((raw) => ({
  uuid: raw.uuid,
  name: raw.name,
  driver: raw.driver,
  driverInfo: raw.driver_info,
  provisionState: raw.provision_state,
  targetProvisionState: raw.target_provision_state,
  createdAt: raw.created_at,
  provisionUpdatedAt: raw.provision_updated_at,
  inspectedAt: raw.inspection_finished_at,
  powerState: raw.power_state,
  targetPowerState: raw.target_power_state,
  lastError: raw.last_error,
  maintenance: raw.maintenance,
  maintenanceReason: raw.maintenance_reason,
  fault: raw.fault,
  reservation: raw.reservation,
  instanceUuid: raw.instance_uuid,
  instanceInfo: raw.instance_info,
  properties: raw.properties,
  extra: raw.extra,
  owner: raw.owner,
  interfaces: fieldsLike(raw, /^(\w+)_interface$/, z.string()),
  resourceClass: raw.resource_class,
  traits: raw.traits,
  automatedClean: raw.automated_clean,
  retired: raw.retired,
  retiredReason: raw.retired_reason,
  protected: raw.protected,
  protectedReason: raw.protected_reason,
  disablePowerOff: raw.disable_power_off,
  raid: { volumes: raw.raid_config?.logical_disks ?? [], updatedAt: raw.raid_config?.last_updated },
}));

export interface NodePort {
  uuid: string;
  address: string;
  nodeUuid: string;
  /** The bond that the NIC is part of. */
  portGroupUuid?: string;
  physicalNetwork?: string;
  extra: Record<string, unknown>;
}

export const nodePortSchema: z.ZodType<NodePort> = z
  .object({
    uuid: z.string(),
    address: z.string(),
    node_uuid: z.string(),
    portgroup_uuid: optionalText,
    physical_network: optionalText,
    extra: anything,
  })
  .transform(({ node_uuid, portgroup_uuid, physical_network, ...port }) => ({
    ...port,
    nodeUuid: node_uuid,
    portGroupUuid: portgroup_uuid,
    physicalNetwork: physical_network,
  }));

export interface Driver {
  name: string;
  hosts: string[];
}

export const driverSchema: z.ZodType<Driver> = z.object({ name: z.string(), hosts: listOf(z.string()) });

/** By the kind of interface, such as `deploy`. */
export interface DriverInterfaces {
  defaults: Record<string, string>;
  enabled: Record<string, string[]>;
}

export const driverInterfacesSchema: z.ZodType<DriverInterfaces> = z.looseObject({}).transform((raw) => ({
  defaults: fieldsLike(raw, /^default_(\w+)_interface$/, z.string()),
  enabled: fieldsLike(raw, /^enabled_(\w+)_interfaces$/, z.array(z.string())),
}));
