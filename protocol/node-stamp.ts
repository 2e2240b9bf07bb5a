import type { Address } from '../model/status.js';

/** The proof of ownership on an Ironic node. It is kept under one key of `extra`, which one patch sets or removes. */
export interface NodeStamp {
  installation: string;
  /** The reference of the server or host that owns the node. */
  owner: string;
  pool?: string;
  /** The `instance_uuid` that the owner gives the node. */
  instance?: string;
  /** Muster made the node, as opposed to taking over an existing one. */
  enrolled?: boolean;
  /** The keys of `driver_info` that Muster set, and so may remove. */
  driverKeys?: string[];
  /** Servers only: a verification has been asked for, so an error on the node is not an old one. */
  verifying?: boolean;
  /** Hosts only: the fingerprints of the settings, and of the driver and interfaces, that were last sent. */
  settings?: string;
  hardware?: string;
  /** Hosts only: the fingerprint of what was deployed. */
  image?: string;
  /** Hosts only: the disks hold something that Muster must not erase, whatever state Ironic shows. */
  adoptOnly?: boolean;
  /** Hosts only: the traits that Muster set, and so may remove. */
  traits?: string[];
  /** Hosts only: the fingerprint of the RAID target that was last sent, and the date of the volumes that it replaces. */
  raid?: { target: string; replaces?: string };
  /** Hosts only: those of the Neutron ports that it was deployed with. */
  addresses?: Address[];
}

export type NodeOwner = Pick<NodeStamp, 'installation' | 'owner'>;

export function isStampOf(found: NodeStamp | undefined, ours: NodeOwner): boolean {
  return found?.installation === ours.installation && found.owner === ours.owner;
}

/** Ironic deletes a node in any state during maintenance, so Muster checks the state itself. */
export const DELETABLE_STATES: readonly string[] = ['enroll', 'manageable', 'available', 'adopt failed'];
