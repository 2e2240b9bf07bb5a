// What a host's workflow and its activities say to each other.
import { bootMacOf } from '../model/mac-address.js';
import type { Cause } from '../model/reasons.js';
import type { HostSpec } from '../model/schema/host.js';
import type { BiosSettings, HostPort, LogicalDisk } from '../model/schema/host-setup.js';
import type { Address, Hardware } from '../model/status.js';
import { fingerprint } from './fingerprint.js';
import type { NodeStamp } from './node-stamp.js';

/** Stands for the image of a machine that something else has deployed. */
const EXTERNAL = 'external';

/** Equal for two specs exactly when a host deployed from one matches the other. It is stamped on nodes, so it must never change. */
export function imageFingerprint(spec: HostSpec): string {
  const { image, userData, networkData, rootDevice, bootMode, driver, interfaces, externallyProvisioned } = spec;
  if (!image || externallyProvisioned) return EXTERNAL;
  const bootMac = bootMacOf(spec);
  const ports = portsOf(spec);
  const setup = { bios: biosTextOf(spec), raid: logicalDisksOf(spec), networks: ports.length > 0 ? ports : undefined };
  return fingerprint({ image, userData, networkData, rootDevice, bootMode, driver, interfaces, bootMac, ...setup });
}

/** The steps that set a machine up before its deploy, in their order. A BIOS setting can change the RAID controller's mode. */
export const SETUP_STEPS = ['bios', 'raid'] as const;
export type SetupStep = (typeof SETUP_STEPS)[number];

export function setupFingerprint(spec: HostSpec, step: SetupStep): string {
  return fingerprint(step === 'bios' ? biosTextOf(spec) : logicalDisksOf(spec));
}

// Each of these gives one form for all the ways to write the same thing.

function biosTextOf({ bios = {} }: HostSpec): BiosSettings | undefined {
  const entries = Object.entries(bios).map(([name, value]) => [name, String(value)] as const);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function logicalDisksOf({ raid }: HostSpec): (Omit<LogicalDisk, 'level'> & { level: string })[] | undefined {
  return raid?.logicalDisks.map((disk) => ({ ...disk, level: String(disk.level) }));
}

export function portsOf({ networks = [] }: HostSpec): HostPort[] {
  return networks.map((entry) =>
    typeof entry === 'string' ? { network: entry } : { ...entry, mac: bootMacOf({ bootMac: entry.mac }) },
  );
}

export const settingsFingerprint = (spec: HostSpec): string => fingerprint([spec.driverInfo ?? {}, bootMacOf(spec)]);
export const hardwareFingerprint = (spec: HostSpec): string => fingerprint([spec.driver, spec.interfaces ?? {}]);

/** Ironic lets a node's driver and interfaces change only in these states. */
export const UNUSED_STATES: readonly string[] = ['enroll', 'manageable', 'available'];
/** From these states, the only way on is to undeploy. */
export const BROKEN_DEPLOYS = ['deploy failed', 'error'];
/** In any other state, known or not, the machine is taken to be in use. */
export const IDLE_STATES = [...UNUSED_STATES, ...BROKEN_DEPLOYS, 'inspect failed', 'clean failed'];

/** What the stamp says about a host's disks. */
export type DiskMarks = Pick<NodeStamp, 'adoptOnly' | 'image'>;

export interface NodeView extends DiskMarks, Pick<NodeStamp, 'enrolled' | 'settings' | 'hardware' | 'addresses'> {
  uuid: string;
  /** Tells a node from an earlier one with the same uuid. */
  createdAt?: string;
  state: string;
  /** When the node entered that state. */
  stateSince?: string;
  /** The node is deployed, and Ironic is servicing it or has failed to. */
  inService?: true;
  /** Automated cleaning, if the node overrides the conductor's setting. Ironic does not show that setting. */
  cleans?: boolean;
  /** How the node differs from the spec that it was read for, in words. */
  differences?: Partial<Record<SetupStep | 'resourceClass' | 'traits', string>>;
  /** The node bears this host's stamp. Otherwise the stamp's fields in this view are a former owner's. */
  stamped: boolean;
  /** Who the node's `instance_uuid` belongs to. */
  instance?: 'ours' | 'other';
  /** Ironic is moving the node to another provision state. */
  moving: boolean;
  switchingPower: boolean;
  lockedBy?: string;
  power?: string;
  inspected: boolean;
  lastError?: string;
  /** `cleaning`: Ironic's, after a failed clean. `fault`: Ironic's, for another fault. `removal`: Muster's own. */
  maintenance?: { by: 'operator' | 'cleaning' | 'fault' | 'removal'; note?: string; fault?: string };
  /** A digest of all that the host would act on, so that a change shows in one comparison. */
  seen: string;
}

export function isDeployed({ state, inService }: NodeView): boolean {
  return state === 'active' || inService === true;
}

export interface NodeObservation {
  node?: NodeView;
  /** Why the host may not have that node. */
  conflict?: Cause;
  /** The node is known to be this machine by more than its name. */
  sameMachine?: boolean;
  /** Absent if the request named this inspection as known. */
  hardware?: Hardware;
}

/** The `seen` of a node that Ironic does not have. */
export const NODE_MISSING = 'missing';

/** A host's knowledge that its machine runs something. It outlives Ironic's record of the node, and a termination. */
export interface Deployment {
  image?: string;
  /** The node belonged to another owner, who may have undeployed it since. */
  foreign?: boolean;
}

/** One change to a node that exists. */
export type NodeChange =
  | { do: 'configure'; marks: DiskMarks }
  | { do: 'power'; on: boolean; gently?: boolean }
  /** `wanted` is the step's `setupFingerprint`. */
  | { do: SetupStep; wanted: string }
  | { do: 'deploy'; addresses?: Address[] }
  /** `adopt` is Ironic's verb, which marks a running machine as deployed. It is not `--adopt`. */
  | { do: 'verify' | 'inspect' | 'clean' | 'adopt' | 'undeploy' | 'manage' }
  /** `remove` deletes the node. `release` keeps the node, and takes the stamp off it. */
  | { do: 'end maintenance' | 'remove' | 'release' };
