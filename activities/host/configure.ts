// Enrolls a host's node and configures it: the stamp, the boot port, the driver and the BMC's details.
import { bootMacOf } from '../../model/mac-address.js';
import type { HostSpec } from '../../model/spec.js';
import type { Cloud, Node, PatchOperation } from '../../openstack/index.js';
import { hardwareFingerprint, settingsFingerprint, UNUSED_STATES, type DiskMarks } from '../../protocol/host.js';
import { isStampOf, type NodeStamp } from '../../protocol/node-stamp.js';
import type { ActivityContext } from '../context.js';
import { Failure } from '../support/failures.js';
import { writeToNode } from '../ironic/conflicts.js';
import { associate, deleteNode, DISSOCIATE, driverInfoPatch, enroll, patchNode } from '../ironic/nodes.js';
import { requireDriver } from '../ironic/drivers.js';
import { adoptPorts } from './ports.js';
import { setTraits } from './setup.js';
import { requesterOf, macInUse, nodeWithMac, type HostRequest } from './observe.js';
import { derivedUuid, stampOn } from '../ironic/stamp.js';

/** Fails early on what would certainly fail later, so that no half-enrolled node is left behind. */
export async function checkHost(
  context: ActivityContext,
  cloud: Cloud,
  spec: HostSpec,
  deploys: boolean,
  currentDriver?: string,
): Promise<void> {
  if (spec.driver !== currentDriver) await requireDriver(cloud, spec.driver);
  await context.secrets.resolve(spec.driverInfo);
  if (deploys) await context.secrets.userData(spec.userData);
}

/** Returns false if Ironic turns out to have a node of this uuid or name that the workflow must look at first. */
export async function enrollAndConfigure(
  context: ActivityContext,
  cloud: Cloud,
  request: HostRequest,
  marks: DiskMarks,
): Promise<Node | false> {
  const { name, driver, interfaces, driverInfo } = request.spec;
  const { installation, owner } = requesterOf(request);
  await checkHost(context, cloud, request.spec, !marks.adoptOnly);
  const fields = { name, driver, interfaces, driverInfo: await context.secrets.resolve(driverInfo) };
  // The disk marks are in the stamp from the node's first moment, for whichever run finds the node.
  const stamp = { installation, owner, hardware: hardwareFingerprint(request.spec), ...marks };
  const node = await enroll(cloud, { uuid: derivedUuid('node', owner), ...fields }, stamp);
  if (!isStampOf(stampOn(node), stamp) || node.provisionState !== 'enroll') return false;
  // A node that an earlier try enrolled may be marked `adoptOnly` already, and must stay so.
  if (stampOn(node)?.adoptOnly && !marks.adoptOnly) return false;
  return configure(context, cloud, request, node, marks);
}

export async function configure(
  context: ActivityContext,
  cloud: Cloud,
  request: HostRequest,
  node: Node,
  marks: DiskMarks,
): Promise<Node> {
  const { spec } = request;
  const { installation, owner, instance } = requesterOf(request);
  const former = stampOn(node);
  const ours = isStampOf(former, { installation, owner }) ? former : undefined;
  const settings = settingsFingerprint(spec);
  const driverInfo = await context.secrets.resolve(
    ours?.settings === settings ? secretDriverInfo(spec) : spec.driverInfo,
  );
  if (ours?.settings !== settings) await setBootPort(cloud, spec, node, ours);

  const unused = UNUSED_STATES.includes(node.provisionState);
  const hardware = unused ? hardwareFingerprint(spec) : ours?.hardware;
  if (hardware !== ours?.hardware) await changeHardware(cloud, spec, node);
  if (former?.addresses && !ours) await adoptPorts(cloud, former, { installation, owner });

  const stamp: NodeStamp = {
    ...{ installation, owner, settings, hardware, adoptOnly: marks.adoptOnly, image: marks.image },
    instance: marks.adoptOnly || !unused ? instance : undefined,
    enrolled: former?.owner === owner ? former.enrolled : undefined,
    driverKeys: Object.keys(spec.driverInfo ?? {}),
    traits: await setTraits(cloud, spec, node),
    raid: former?.raid,
    addresses: unused ? undefined : former?.addresses,
  };
  const patch = driverInfoPatch(node, driverInfo, stamp.driverKeys);
  if (!ours && node.name !== spec.name) patch.push({ op: 'add', path: '/name', value: spec.name });
  if (unused && spec.resourceClass) patch.push({ op: 'add', path: '/resource_class', value: spec.resourceClass });
  if (!stamp.instance && node.instanceUuid) patch.push(DISSOCIATE);
  return associate(cloud, node, stamp, patch);
}

/**
 * The part of `driverInfo` that is sent every time, because a secret's file can change unnoticed. Plain values are sent
 * only once, so that an operator can correct them on the node.
 */
export function secretDriverInfo({ driverInfo = {} }: HostSpec): HostSpec['driverInfo'] {
  return Object.fromEntries(Object.entries(driverInfo).filter(([, value]) => typeof value === 'object'));
}

async function changeHardware(cloud: Cloud, { driver, interfaces = {} }: HostSpec, node: Node): Promise<void> {
  const patch = Object.entries(interfaces).map(([kind, value]): PatchOperation => ({
    op: 'add',
    path: `/${kind}_interface`,
    value,
  }));
  if (node.driver === driver) return void (patch.length > 0 && (await patchNode(cloud, node, patch)));
  await requireDriver(cloud, driver);
  patch.push({ op: 'replace', path: '/driver', value: driver });
  await writeToNode(cloud, node, (ironic) => ironic.patchNode(node.uuid, patch, { resetInterfaces: true }));
}

/** Gives the node its boot port, and removes any port that Muster created for an earlier spec. */
async function setBootPort(cloud: Cloud, spec: HostSpec, node: Node, ours: NodeStamp | undefined): Promise<void> {
  const address = bootMacOf(spec);
  const ports = await cloud.baremetal.listPorts({ nodeUuid: node.uuid });
  if (address && !ports.some((port) => port.address === address)) {
    const explain = async (now: Node): Promise<void> => {
      const holder = await nodeWithMac(cloud, address);
      // If no node has the MAC, its holder may be hidden from this user: nothing locks a node in `enroll`, so a lock
      // cannot explain the 409.
      const hidden = !holder && !now.reservation && now.provisionState === 'enroll';
      if (hidden || (holder && holder.uuid !== node.uuid)) throw macInUse(address, holder);
    };
    const port = { nodeUuid: node.uuid, address, pxeEnabled: true, extra: { muster: true } };
    try {
      await writeToNode(cloud, node, (ironic) => ironic.createPort(port), explain);
    } catch (error) {
      const halfEnrolled = ours?.enrolled && ours.settings === undefined && node.provisionState === 'enroll';
      if (halfEnrolled && error instanceof Failure && error.cause.reason === 'MacInUse') await deleteNode(cloud, node);
      throw error;
    }
  }
  for (const port of ports) {
    if (port.extra.muster && port.address !== address)
      await writeToNode(cloud, node, (ironic) => ironic.deletePort(port.uuid));
  }
}
