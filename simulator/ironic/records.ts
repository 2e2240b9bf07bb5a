import { z } from 'zod';

export const DRIVER = 'fake-hardware';
export const CONDUCTOR = 'simulator';

export type Fields = Record<string, unknown>;

const text = z.string().nullable().default(null);
const fields = z.record(z.string(), z.unknown()).default(() => ({}));

/** The fields that a client may set on create and change with a patch. The interfaces are stored but have no effect. */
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
  maintenance: z.boolean().default(false),
  bios_interface: text,
  boot_interface: text,
  deploy_interface: text,
  inspect_interface: text,
  management_interface: text,
  network_interface: text,
  power_interface: text,
  raid_interface: text,
  vendor_interface: text,
});
export type Settable = z.infer<typeof settable>;

/** Fields of features that the simulator lacks. Clients may still ask for them by name. */
export const UNSIMULATED_FIELDS = {
  allocation_uuid: null,
  clean_step: {},
  conductor: CONDUCTOR,
  deploy_step: {},
  driver_internal_info: {},
  inspection_finished_at: null,
  inspection_started_at: null,
  traits: [],
};

/** A node as Ironic's API shows it, except that passwords are not yet masked. */
export interface BaremetalNode extends Settable {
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

export interface BaremetalPort {
  uuid: string;
  address: string;
  node_uuid: string;
  pxe_enabled: boolean;
  extra: Fields;
  created_at: string;
}
