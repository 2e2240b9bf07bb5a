export const ZONE = 'nova';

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

/** A network to make a port on, or a port that the user made. Either way `portId` is set once it is plugged in. */
export interface Nic {
  networkId: string;
  address?: string;
  portId?: string;
  userMade: boolean;
}

/** A volume that exists, or one to make during the build. */
export interface Disk {
  volumeId?: string;
  imageId?: string;
  sizeGb: number;
  deleteOnTermination: boolean;
}

export type VmState = 'building' | 'active' | 'stopped' | 'error' | 'deleted';

export interface Server {
  id: string;
  /** Rises with each create, and orders lists. */
  serial: number;
  name: string;
  description: string | null;
  projectId: string;
  userId: string;
  flavor: Flavor;
  /** Empty when it boots from a volume. */
  imageId: string;
  metadata: Record<string, string>;
  tags: string[];
  keyName: string | null;
  userDataDigest?: string;
  configDrive: boolean;
  groupId?: string;
  securityGroupIds: string[];
  nics: Nic[];
  disks: Disk[];
  /** A `request` is known to the API alone and uses no quota. One that no host took stays `recorded`. */
  stage: 'request' | 'recorded' | 'placed';
  vmState: VmState;
  taskState: 'scheduling' | 'spawning' | 'deleting' | 'powering-off' | 'powering-on' | null;
  lockedBy?: 'owner' | 'admin';
  fault?: { code: number; message: string; at: number; listed: boolean };
  bootMs: number;
  createdAt: number;
  updatedAt: number;
  launchedAt?: number;
}
