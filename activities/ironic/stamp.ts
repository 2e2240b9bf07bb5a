// What marks a node as ours: ids that follow from a name, and the stamp in `extra`.
import { v5 as uuidV5 } from 'uuid';
import { z } from 'zod';
import type { Node, PatchOperation } from '../../openstack/index.js';
import type { NodeStamp } from '../../protocol/node-stamp.js';

const STAMP_PATH = '/extra/muster';
/** Nodes are found again by the ids made from this, so it must never change. */
const NAMESPACE = '6d757374-6572-4000-8000-6e6f64657331';

/** A version 5 UUID. The installation is left out, so that the id survives a move to another installation. */
export function derivedUuid(purpose: 'node' | 'instance', ref: string): string {
  return uuidV5(`${purpose}:${ref}`, NAMESPACE);
}

const stampSchema: z.ZodType<NodeStamp> = z.object({
  installation: z.string(),
  owner: z.string(),
  pool: z.string().optional(),
  instance: z.string().optional(),
  enrolled: z.boolean().optional(),
  driverKeys: z.array(z.string()).optional(),
  verifying: z.boolean().optional(),
  settings: z.string().optional(),
  hardware: z.string().optional(),
  image: z.string().optional(),
  adoptOnly: z.boolean().optional(),
  traits: z.array(z.string()).optional(),
  raid: z.object({ target: z.string(), replaces: z.string().optional() }).optional(),
  addresses: z
    .array(z.object({ network: z.string(), address: z.string(), version: z.number(), type: z.literal('fixed') }))
    .optional(),
});

export function stampOn(node: Node): NodeStamp | undefined {
  return stampSchema.safeParse(node.extra.muster).data;
}

export const setStamp = (stamp: NodeStamp): PatchOperation => ({ op: 'add', path: STAMP_PATH, value: stamp });
export const REMOVE_STAMP: PatchOperation = { op: 'remove', path: STAMP_PATH };

export function nameOf({ uuid, name }: Node): string {
  return name ? `${name} (${uuid})` : uuid;
}
