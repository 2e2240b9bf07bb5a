import { z } from 'zod';
import { flag, listOf, optionalText, optionalTime, recordOf, text } from './fields.js';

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

const rawNode = z.object({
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

/** Ironic refuses `created_at` among the fields of a list. */
export const NODE_FIELDS = Object.keys(rawNode.omit({ created_at: true }).shape);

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
}));

export interface NodePort {
  uuid: string;
  address: string;
  nodeUuid: string;
  extra: Record<string, unknown>;
}

export const nodePortSchema: z.ZodType<NodePort> = z
  .object({ uuid: z.string(), address: z.string(), node_uuid: z.string(), extra: anything })
  .transform(({ node_uuid, ...port }) => ({ ...port, nodeUuid: node_uuid }));

export interface Driver {
  name: string;
  hosts: string[];
}

export const driverSchema: z.ZodType<Driver> = z.object({ name: z.string(), hosts: listOf(z.string()) });
