/** The proof of ownership on an Ironic node. It is kept under one key of `extra`, which one patch sets or removes. */
export interface NodeStamp {
  installation: string;
  /** The reference of its server or host. */
  owner: string;
  pool?: string;
  /** The `instance_uuid` that its owner gives it. */
  instance?: string;
  /** Muster made the node, as opposed to claiming one that was there. */
  enrolled?: boolean;
  /** The keys of `driver_info` that Muster set, and so may remove. */
  driverKeys?: string[];
  /** A server's: a verification has been asked for, and its failure would be news. */
  verifying?: boolean;
  /** A host's: the fingerprints of the settings, and of the driver and interfaces, that were last sent. */
  settings?: string;
  hardware?: string;
  /** A host's: the fingerprint of what was deployed. */
  image?: string;
  /** A host's: its disks hold something that Muster must not erase, whatever state Ironic shows. */
  adoptOnly?: boolean;
}

export type NodeOwner = Pick<NodeStamp, 'installation' | 'owner'>;

export function isStampOf(found: NodeStamp | undefined, ours: NodeOwner): boolean {
  return found?.installation === ours.installation && found.owner === ours.owner;
}

/** Ironic's own guard against deleting a node in another state is off during maintenance, so this one is ours. */
export const DELETABLE_STATES: readonly string[] = ['enroll', 'manageable', 'available', 'adopt failed'];
