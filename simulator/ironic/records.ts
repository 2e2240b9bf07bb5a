import { z } from 'zod';
import { timestamp } from '../formats.js';

export const CONDUCTOR = 'simulator';

export type Fields = Record<string, unknown>;

const text = z.string().nullable().default(null);
const fields = z.record(z.string(), z.unknown()).default(() => ({}));

/** The fields that a client may set on create and change with a patch. */
export const settable = z.strictObject({
  name: text,
  description: text,
  driver: z.string(),
  driver_info: fields,
  instance_info: fields,
  properties: fields,
  extra: fields,
  network_data: fields,
  instance_uuid: z.guid().nullable().default(null),
  resource_class: text,
  conductor_group: z.string().default(''),
  owner: text,
  lessee: text,
  automated_clean: z.boolean().nullable().default(null),
  protected: z.boolean().default(false),
  protected_reason: text,
  retired: z.boolean().default(false),
  retired_reason: text,
  maintenance: z.boolean().default(false),
  bios_interface: text,
  boot_interface: text,
  console_interface: text,
  deploy_interface: text,
  inspect_interface: text,
  management_interface: text,
  network_interface: text,
  power_interface: text,
  raid_interface: text,
  rescue_interface: text,
  storage_interface: text,
  vendor_interface: text,
});
export type Settable = z.infer<typeof settable>;

/** Fields of features that the simulator lacks. Clients may still ask for them by name. */
export const UNSIMULATED_FIELDS = {
  allocation_uuid: null,
  conductor: CONDUCTOR,
  deploy_step: {},
  driver_internal_info: {},
  inspection_finished_at: null,
  inspection_started_at: null,
};

export const cleanStep = z.strictObject({
  interface: z.enum(['vendor', 'power', 'management', 'deploy', 'bios', 'raid']),
  step: z.string().min(1),
  args: z.record(z.string(), z.unknown()).optional(),
  priority: z.int().min(0).optional(),
});
export type CleanStep = z.infer<typeof cleanStep>;

export interface Cleaning {
  /** The steps that have not begun. */
  steps: CleanStep[];
  withoutRamdisk?: boolean;
  /** The step that waits for the agent to call back. */
  rebootedBy?: CleanStep;
}

/** What Ironic has learnt of a node's hardware, and what it is doing to it. */
interface Hardware {
  boot_mode: string | null;
  traits: string[];
  clean_step: Fields;
  raid_config: Fields;
  target_raid_config: Fields;
  /** Not shown as part of the node. */
  internal: {
    bios: Record<string, { value: string; created_at: string; updated_at: string | null }>;
    cleaning?: Cleaning;
    /** Of Ironic's history of a node, only the errors of clean steps. */
    history?: { uuid: string; event: string; created_at: string }[];
    /** How the power change in progress is going to fail. */
    powerError?: string;
  };
}

export function unknownHardware(): Hardware {
  return {
    boot_mode: null,
    traits: [],
    clean_step: {},
    raid_config: {},
    target_raid_config: {},
    internal: { bios: {} },
  };
}

/** A node as Ironic's API shows it, except for `internal`, and that passwords are not yet masked. */
export interface BaremetalNode extends Settable, Hardware {
  uuid: string;
  provision_state: string;
  target_provision_state: string | null;
  power_state: string | null;
  target_power_state: string | null;
  last_error: string | null;
  maintenance: boolean;
  maintenance_reason: string | null;
  fault: string | null;
  reservation: string | null;
  created_at: string;
  updated_at: string | null;
  provision_updated_at: string | null;
  inspection_finished_at: string | null;
}

export function updateNode(cloud: { now: number }, node: BaremetalNode, fields: Partial<BaremetalNode>): void {
  Object.assign(node, fields, { updated_at: timestamp(cloud.now, '+00:00') });
}

export interface BaremetalPort {
  uuid: string;
  address: string;
  node_uuid: string;
  pxe_enabled: boolean;
  extra: Fields;
  internal_info: { tenant_vif_port_id?: string };
  created_at: string;
}
