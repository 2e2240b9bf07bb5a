// What a host's workflow and its activities say to each other.
import { fingerprint } from './fingerprint.js';
import type { NodeStamp } from './node.js';
import type { Cause } from './reasons.js';
import type { HostSpec } from './spec.js';

/** In pairs with colons or hyphens, in fours with dots or hyphens, or bare. */
export const MAC_PATTERN =
  /^([0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}|[0-9a-fA-F]{4}([.-][0-9a-fA-F]{4}){2}|[0-9a-fA-F]{12})$/;

/** As Ironic spells it. */
export function bootMacOf({ bootMac }: Pick<HostSpec, 'bootMac'>): string | undefined {
  return bootMac
    ?.toLowerCase()
    .replace(/[:.-]/g, '')
    .replace(/..(?!$)/g, '$&:');
}

/** Stands for the image of a machine that something else has deployed. */
const EXTERNAL = 'external';

/** Equal for two specs exactly when a host deployed from one matches the other. It is stamped on nodes: keep it stable. */
export function imageFingerprint(spec: HostSpec): string {
  const { image, userData, networkData, rootDevice, bootMode, driver, interfaces, externallyProvisioned } = spec;
  if (!image || externallyProvisioned) return EXTERNAL;
  const bootMac = bootMacOf(spec);
  return fingerprint({ image, userData, networkData, rootDevice, bootMode, driver, interfaces, bootMac });
}

export const settingsFingerprint = (spec: HostSpec): string => fingerprint([spec.driverInfo ?? {}, bootMacOf(spec)]);
export const hardwareFingerprint = (spec: HostSpec): string => fingerprint([spec.driver, spec.interfaces ?? {}]);

/** Ironic lets a node's driver and interfaces change only in these states. */
export const UNUSED_STATES: readonly string[] = ['enroll', 'manageable', 'available'];

/** What the stamp says about a host's disks. */
export type Marks = Pick<NodeStamp, 'adoptOnly' | 'image'>;

export interface NodeView extends Marks, Pick<NodeStamp, 'enrolled' | 'settings' | 'hardware'> {
  uuid: string;
  /** Tells a node from an earlier one with the same uuid. */
  createdAt?: string;
  state: string;
  /** It bears this host's stamp. Without one, the stamp's fields here are a former owner's. */
  stamped: boolean;
  /** Whose its `instance_uuid` is. */
  instance?: 'ours' | 'other';
  /** Ironic is taking it to another provision state. */
  moving: boolean;
  switchingPower: boolean;
  lockedBy?: string;
  power?: string;
  inspected: boolean;
  lastError?: string;
  /** `cleaning`: Ironic's, after a failed clean. `fault`: Ironic's, for another fault. `removal`: Muster's own. */
  maintenance?: { by: 'operator' | 'cleaning' | 'fault' | 'removal'; note?: string };
  /** Changes whenever something changes that its host would act on. */
  seen: string;
}

export interface Sighting {
  node?: NodeView;
  /** Why the host may not have that node. */
  conflict?: Cause;
  /** The node is known to be this machine by more than its name. */
  sameMachine?: boolean;
}

/** What audit is to expect of a node that Ironic does not have. */
export const NOT_SEEN = 'missing';

/** A host's knowledge that its machine runs something. It outlives Ironic's, and the workflow's own termination. */
export interface Deployment {
  image?: string;
  /** Its node was another's, who may have undeployed it since. */
  foreign?: boolean;
}

/** One change to a node that exists. */
export type Action =
  | { do: 'configure'; marks: Marks }
  | { do: 'power'; on: boolean; gently?: boolean }
  | { do: 'verify' | 'inspect' | 'clean' | 'deploy' | 'adopt' | 'undeploy' | 'manage' }
  | { do: 'end maintenance' | 'remove' | 'release' };
