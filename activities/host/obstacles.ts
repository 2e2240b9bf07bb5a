// Ironic accepts an undeploy or a cleaning without asking whether the deploy after it can work. Muster asks first.
// It only reads, so that a plan can ask too.
import type { Cause } from '../../model/reasons.js';
import type { HostSpec } from '../../model/spec.js';
import type { Cloud, Node } from '../../openstack/index.js';
import { hardwareFingerprint, settingsFingerprint } from '../../protocol/host.js';
import type { ActivityContext } from '../context.js';
import { requireMayPowerOff, requireNotRetired, requireUnprotected } from '../ironic/flags.js';
import { unlessDriversAreHidden } from '../ironic/drivers.js';
import { stampOn } from '../ironic/stamp.js';
import { Failure } from '../support/failures.js';
import { objectToBios } from './bios.js';
import { checkHost } from './configure.js';
import { readInventory } from './hardware.js';
import { requireNoPortsNeeded, requirePortsPossible, type Interfaces } from './network-obstacles.js';
import { requesterOf, type HostRequest } from './observe.js';
import { canHavePorts } from './ports.js';
import { objectToRaid } from './raid.js';
import { hasBios } from './setup.js';

export interface Outlook {
  /** The first thing that would stop the host on its way to the spec. */
  obstacle?: Cause;
  /** The keys of the spec that cannot be checked until the node is enrolled and verified, or has its new driver. */
  unchecked?: string[];
}

export async function lookAhead(
  context: ActivityContext,
  cloud: Cloud,
  request: HostRequest,
  node: Node | undefined,
): Promise<Outlook> {
  const { spec } = request;
  try {
    if (node) requireFlagsAllow(spec, node);
    // Ironic takes a new driver only after the undeploy.
    if (node) await checkHost(context, cloud, spec, spec.image !== undefined, node.driver);
    const interfaces = await foreseeInterfaces(cloud, spec, node);
    if (node) await requireValid(cloud, spec, node);
    const knowsBios = await requireBiosPossible(cloud, spec, interfaces, node);
    await requireRaidPossible(cloud, spec, interfaces, node);
    if (spec.image && !spec.networks) await requireNoPortsNeeded(cloud, interfaces, node);
    if (spec.image && spec.networks?.length)
      await requirePortsPossible(cloud, spec, interfaces, node, requesterOf(request));
    const mayNeedPorts = spec.image && !spec.networks && !interfaces.network && (await canHavePorts(cloud));
    const changesDriver =
      node !== undefined && (node.driver !== spec.driver || changedInterfaces(spec, node).length > 0);
    const unchecked = {
      driver: changesDriver,
      bios: !knowsBios,
      raid: spec.raid && !interfaces.raid,
      networks: mayNeedPorts,
    };
    return { unchecked: Object.entries(unchecked).flatMap(([key, isUnchecked]) => (isUnchecked ? [key] : [])) };
  } catch (error) {
    if (error instanceof Failure && error.cause.reason !== 'CloudUnavailable') return { obstacle: error.cause };
    throw error;
  }
}

function requireFlagsAllow(spec: HostSpec, node: Node): void {
  requireUnprotected(node);
  if (spec.erase) requireNotRetired(node);
  if (spec.online === false) requireMayPowerOff(node);
}

function changedInterfaces({ interfaces = {} }: HostSpec, node: Node | undefined): [string, string][] {
  return Object.entries(interfaces).filter(([kind, name]) => name !== node?.interfaces[kind]);
}

/** The interfaces that the node will have when it is deployed. */
async function foreseeInterfaces(cloud: Cloud, spec: HostSpec, node: Node | undefined): Promise<Interfaces> {
  const keepsDriver = node?.driver === spec.driver;
  const changes = changedInterfaces(spec, node);
  if (keepsDriver && changes.length === 0) return node.interfaces;
  const driver = await unlessDriversAreHidden(cloud.baremetal.getDriverInterfaces(spec.driver));
  for (const [kind, name] of changes) {
    const enabled = driver?.enabled[kind];
    if (!enabled || enabled.includes(name)) continue;
    const message = `Driver ${spec.driver} has no ${kind} interface ${name}. It offers: ${enabled.join(', ')}.`;
    throw new Failure('InvalidRequest', message, { remedy: `Set interfaces.${kind} to one of those.` });
  }
  return { ...(keepsDriver ? node.interfaces : driver?.defaults), ...spec.interfaces };
}

/** Ironic validates the node as it is, which says nothing of a spec that changes its driver or its BMC's details. */
async function requireValid(cloud: Cloud, spec: HostSpec, node: Node): Promise<void> {
  const stamp = stampOn(node);
  if (stamp?.settings !== settingsFingerprint(spec) || stamp.hardware !== hardwareFingerprint(spec)) return;
  const faults = await cloud.baremetal.validateNode(node.uuid);
  const inspects = spec.inspect && !node.inspectedAt && (hasBios(spec) || spec.raid);
  const needed = ['power', 'network', spec.image && 'storage', inspects && 'inspect'];
  // These two also fail for an image that is not set yet, or is about to be replaced.
  const lacksDriverInfo = ['boot', 'deploy'].filter((kind) => spec.image && faults[kind]?.includes('driver_info'));
  const kind = [...needed, ...lacksDriverInfo].find((each) => typeof each === 'string' && each in faults);
  if (typeof kind !== 'string') return;
  throw new Failure('NodeRefused', `Node ${node.uuid} fails Ironic's validation of its ${kind} interface.`, {
    fault: faults[kind],
    remedy: `Correct driverInfo, interfaces or the conductor's settings, until this passes: openstack baremetal node validate ${node.uuid}`,
  });
}

function requireInterface({ driver }: HostSpec, interfaces: Interfaces, kind: 'bios' | 'raid'): void {
  if (interfaces[kind] !== `no-${kind}`) return;
  const remedy = `Set interfaces.${kind} to one that the driver offers, or take ${kind} out of the spec.`;
  throw new Failure('InvalidRequest', `Driver ${driver} cannot set ${kind}: its interface is no-${kind}.`, { remedy });
}

/** False if Ironic does not list the machine's settings yet. */
async function requireBiosPossible(
  cloud: Cloud,
  spec: HostSpec,
  interfaces: Interfaces,
  node?: Node,
): Promise<boolean> {
  if (!hasBios(spec)) return true;
  requireInterface(spec, interfaces, 'bios');
  const cached = node ? await cloud.baremetal.listBiosSettings(node.uuid) : [];
  const objection = objectToBios(spec.bios ?? {}, cached);
  if (!objection) return cached.length > 0;
  const remedy = `Correct bios. This lists the machine's settings: openstack baremetal node bios setting list --long ${node?.uuid}`;
  throw new Failure('InvalidRequest', `The BIOS cannot be set: ${objection}.`, { remedy });
}

async function requireRaidPossible(cloud: Cloud, spec: HostSpec, interfaces: Interfaces, node?: Node): Promise<void> {
  if (!spec.raid) return;
  requireInterface(spec, interfaces, 'raid');
  // An inspection from within the machine sees the volumes, and not the drives under them.
  const inventory = node?.interfaces.inspect?.includes('redfish') ? await readInventory(cloud, node) : undefined;
  const objection = objectToRaid(spec, interfaces.raid, inventory?.diskBytes);
  if (objection)
    throw new Failure('InvalidRequest', `The RAID cannot be built: ${objection}.`, { remedy: 'Correct raid.' });
}
