// What Ironic tells of a node's machine.
import { z } from 'zod';
import { optionalNumber } from './baremetal-resources.js';
import { flag, listOf, optionalText, text } from './fields.js';

/** Only `name` and `value` are certain. The rest comes from a registry that not every BMC has. */
export interface BiosSetting {
  name: string;
  /** Text, whatever the setting's type. */
  value: string;
  /** Such as Enumeration, Integer, Boolean or Password. */
  type?: string;
  readOnly: boolean;
  allowedValues: string[];
  least?: number;
  most?: number;
}

export const biosSettingSchema: z.ZodType<BiosSetting> = z
  .object({
    name: z.string(),
    value: text,
    attribute_type: optionalText,
    read_only: flag,
    allowable_values: listOf(z.coerce.string()),
    lower_bound: optionalNumber,
    upper_bound: optionalNumber,
  })
  .transform((raw) => ({
    name: raw.name,
    value: raw.value,
    type: raw.attribute_type,
    readOnly: raw.read_only,
    allowedValues: raw.allowable_values,
    least: raw.lower_bound,
    most: raw.upper_bound,
  }));

export interface Inventory {
  cpus?: number;
  diskBytes: number[];
}

export const inventorySchema: z.ZodType<Inventory> = z
  .object({
    inventory: z.object({
      cpu: z.object({ count: optionalNumber }).nullish(),
      disks: listOf(z.object({ size: optionalNumber })),
    }),
  })
  .transform(({ inventory: { cpu, disks } }) => ({
    cpus: cpu?.count || undefined,
    diskBytes: disks.flatMap(({ size }) => size ?? []),
  }));

/** The figures that an inspection leaves in a node's `properties`. */
export const inspectedProperties = z
  .object({
    cpus: optionalNumber,
    cpu_arch: optionalText.catch(undefined),
    memory_mb: optionalNumber,
    local_gb: optionalNumber,
  })
  .transform((raw) => ({ cpus: raw.cpus, architecture: raw.cpu_arch, memoryMb: raw.memory_mb, diskGb: raw.local_gb }));

/** Why each interface that cannot work with the node as it is cannot, by the kind of interface. */
export const validationSchema: z.ZodType<Record<string, string>> = z
  .record(z.string(), z.object({ result: flag, reason: text }))
  .transform((all) =>
    Object.fromEntries(Object.entries(all).flatMap(([kind, { result, reason }]) => (result ? [] : [[kind, reason]]))),
  );
