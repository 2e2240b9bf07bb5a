/** The zone of a server that names none. */
export const DEFAULT_ZONE = 'nova';

/** Stored as `os-services` shows it. */
export interface ComputeHost {
  id: string;
  host: string;
  zone: string;
  status: 'enabled' | 'disabled';
  forced_down: boolean;
}

export interface Flavor {
  id: string;
  name: string;
  vcpus: number;
  ram: number;
  disk: number;
  extra_specs: Record<string, string>;
}

export interface Keypair {
  /** `user/name`, as keypairs belong to users rather than projects. */
  id: string;
  userId: string;
  name: string;
  publicKey: string;
}

export interface ServerGroup {
  id: string;
  projectId: string;
  name: string;
  policy: string;
}

/** A network to make a port on, or a port that the user made. `portId` is always set once the NIC is plugged in. */
export interface Nic {
  networkId: string;
  address?: string;
  portId?: string;
  userMade: boolean;
  /** Policy forbids the port. Nova finds that out only on the host. */
  forbidden?: boolean;
}

/** An existing volume, or a volume to create during the build. */
export interface Disk {
  volumeId?: string;
  imageId?: string;
  sizeGb: number;
  deleteOnTermination: boolean;
  device: string;
}

export type VmState = 'building' | 'active' | 'stopped' | 'resized' | 'error' | 'deleted';

export interface Server {
  id: string;
  /** Increases with each server created. Lists are sorted by it. */
  serial: number;
  name: string;
  description: string | null;
  projectId: string;
  userId: string;
  flavor: Flavor;
  /** Empty when the server boots from a volume. */
  imageId: string;
  metadata: Record<string, string>;
  tags: string[];
  keyName: string | null;
  userDataDigest?: string;
  configDrive: boolean;
  zone: string;
  groupId?: string;
  securityGroupIds: string[];
  namesSecurityGroups?: boolean;
  nics: Nic[];
  disks: Disk[];
  /** At `request`, only the API knows the server, and it uses no quota. A server that gets no host stays `recorded`. */
  stage: 'request' | 'recorded' | 'placed';
  vmState: VmState;
  taskState:
    | 'scheduling'
    | 'spawning'
    | 'deleting'
    | 'powering-off'
    | 'powering-on'
    | 'rebooting'
    | 'rebooting_hard'
    | 'rebuilding'
    | 'resize_prep'
    | null;
  lockedBy?: 'owner' | 'admin';
  fault?: { code: number; message: string; at: number; listed: boolean };
  /** What was done to the server since its create, oldest first. */
  actions?: { action: string; at: number }[];
  bootMs: number;
  createdAt: number;
  updatedAt: number;
  launchedAt?: number;
}
