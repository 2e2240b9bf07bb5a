// What marks a node as ours: ids that follow from a name, and the stamp in `extra`.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Node, PatchOperation } from '../../openstack/index.js';
import type { NodeStamp } from '../../protocol/node-stamp.js';

const STAMP_PATH = '/extra/muster';
/** Nodes are found again by the ids made from this, so it must never change. */
const NAMESPACE = Buffer.from('6d7573746572400080006e6f64657331', 'hex');

/** A version 5 UUID. It leaves out the installation, so that it survives a move to another. */
export function derivedUuid(purpose: 'node' | 'instance', ref: string): string {
  const bytes = createHash('sha1').update(NAMESPACE).update(`${purpose}:${ref}`).digest().subarray(0, 16);
  bytes.writeUInt8((bytes.readUInt8(6) & 0x0f) | 0x50, 6);
  bytes.writeUInt8((bytes.readUInt8(8) & 0x3f) | 0x80, 8);
  return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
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
});

export function stampOn(node: Node): NodeStamp | undefined {
  return stampSchema.safeParse(node.extra.muster).data;
}

export const setStamp = (stamp: NodeStamp): PatchOperation => ({ op: 'add', path: STAMP_PATH, value: stamp });
export const REMOVE_STAMP: PatchOperation = { op: 'remove', path: STAMP_PATH };

export function nameOf({ uuid, name }: Node): string {
  return name ? `${name} (${uuid})` : uuid;
}
