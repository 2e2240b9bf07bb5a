// Turns each change that a host's workflow can ask for into requests to Ironic.
import type { Reason } from '../../model/reasons.js';
import type { HostSpec } from '../../model/spec.js';
import type { Address } from '../../model/status.js';
import type { Cloud, ConfigDrive, Node, PowerTarget, ProvisionTarget } from '../../openstack/index.js';
import { imageFingerprint, type NodeChange, type SetupStep } from '../../protocol/host.js';
import { DELETABLE_STATES } from '../../protocol/node-stamp.js';
import type { ActivityContext } from '../context.js';
import { Failure, isServiceError, faultDetails } from '../support/failures.js';
import { configure, secretDriverInfo } from './configure.js';
import { writeToNode } from '../ironic/conflicts.js';
import { associate, deleteNode, driverInfoPatch, patchNode, removeNodeStamp } from '../ironic/nodes.js';
import { requesterOf, type HostRequest } from './observe.js';
import { stampOn } from '../ironic/stamp.js';
import { requireMayPowerOff, requireUnprotected } from '../ironic/flags.js';
import { prepareSetup } from './setup.js';
import { REMOVAL_REASON } from './view.js';

/** For each change of provision state: Ironic's verb, and the reason to report if Ironic refuses. */
const VERBS = {
  verify: ['manage', 'RegistrationFailed'],
  manage: ['manage', 'RegistrationFailed'],
  inspect: ['inspect', 'InspectionFailed'],
  clean: ['provide', 'CleaningFailed'],
  deploy: ['active', 'DeployFailed'],
  adopt: ['adopt', 'AdoptionFailed'],
  undeploy: ['deleted', 'UndeployFailed'],
} satisfies Record<string, [ProvisionTarget, Reason]>;

/** A checksum's algorithm, by its number of hex digits. */
const HASHES: Record<number, string> = { 64: 'sha256', 128: 'sha512' };

export async function applyChange(
  context: ActivityContext,
  cloud: Cloud,
  request: HostRequest,
  node: Node,
  change: NodeChange,
): Promise<unknown> {
  if (change.do === 'undeploy' || change.do === 'remove') requireUnprotected(node);
  // An inspection ends in the state that it began in, so the digest cannot tell that an earlier try has made it.
  if (change.do === 'inspect' && node.provisionState === 'manageable' && node.inspectedAt) return;
  switch (change.do) {
    case 'bios':
    case 'raid':
      return setUp(cloud, request.spec, node, change.do);
    case 'configure':
      return configure(context, cloud, request, node, change.marks);
    case 'power':
      return switchPower(cloud, node, change).catch(refusedAs('PowerFailed', 'switch the power of', node));
    case 'end maintenance':
      return writeToNode(cloud, node, (ironic) => ironic.clearMaintenance(node.uuid));
    case 'release':
      return removeNodeStamp(cloud, node);
    case 'remove':
      // Outside maintenance, Ironic requires an undeploy first, which would erase the machine.
      if (!DELETABLE_STATES.includes(node.provisionState) && !node.maintenance) {
        await writeToNode(cloud, node, (ironic) => ironic.setMaintenance(node.uuid, REMOVAL_REASON));
      }
      return deleteNode(cloud, node);
    default: {
      const [target, reason] = VERBS[change.do];
      const configDrive =
        change.do === 'deploy' ? await prepareDeploy(context, cloud, request, node, change.addresses) : undefined;
      if (node.provisionState === 'error') await resendSecrets(context, cloud, request.spec, node);
      return writeToNode(cloud, node, (ironic) => ironic.setProvisionState(node.uuid, target, { configDrive })).catch(
        refusedAs(reason, change.do, node),
      );
    }
  }
}

async function setUp(cloud: Cloud, spec: HostSpec, node: Node, step: SetupStep): Promise<void> {
  const refused = refusedAs(step === 'bios' ? 'BiosFailed' : 'RaidFailed', `set the ${step.toUpperCase()} of`, node);
  const cleanSteps = await prepareSetup(cloud, spec, node, step).catch(refused);
  if (cleanSteps.length === 0) return;
  await writeToNode(cloud, node, (ironic) => ironic.setProvisionState(node.uuid, 'clean', { cleanSteps })).catch(
    refused,
  );
}

/** Ironic validates a node before it starts work. For a deploy, it reports some validation errors as a 500. */
function refusedAs(reason: Reason, verb: string, node: Node): (error: unknown) => never {
  return (error) => {
    if (!isServiceError(error, 400) && !(reason === 'DeployFailed' && isServiceError(error, 500))) throw error;
    throw new Failure(reason, `Ironic refused to ${verb} node ${node.uuid}.`, faultDetails(error));
  };
}

async function switchPower(cloud: Cloud, node: Node, { on, gently }: { on: boolean; gently?: boolean }): Promise<void> {
  if (!on) requireMayPowerOff(node);
  const send = (target: PowerTarget): Promise<void> =>
    writeToNode(cloud, node, (ironic) => ironic.setPowerState(node.uuid, target));
  if (!gently) return send(on ? 'power on' : 'power off');
  // Not every driver supports a soft power off.
  return send('soft power off').catch((error: unknown) => {
    if (!isServiceError(error, 400, 406)) throw error;
    return send('power off');
  });
}

/** A host that is being deleted accepts no new spec, so correcting a secret's file is how to fix a failing undeploy. */
async function resendSecrets(context: ActivityContext, cloud: Cloud, spec: HostSpec, node: Node): Promise<void> {
  const patch = driverInfoPatch(node, await context.secrets.resolve(secretDriverInfo(spec)), stampOn(node)?.driverKeys);
  if (patch.length > 0) await patchNode(cloud, node, patch);
}

/** The node without `prepareDeploy`'s changes, so that a retry does not mistake those for someone else's. */
export function beforeDeploy(node: Node, request: HostRequest): Node {
  if (node.instanceUuid !== requesterOf(request).instance) return node;
  const muster = { ...stampOn(node), instance: undefined, image: undefined, addresses: undefined };
  return { ...node, instanceUuid: undefined, extra: { ...node.extra, muster } };
}

async function prepareDeploy(
  context: ActivityContext,
  cloud: Cloud,
  request: HostRequest,
  node: Node,
  addresses: Address[] | undefined,
): Promise<ConfigDrive | undefined> {
  const { spec } = request;
  const { installation, owner, instance } = requesterOf(request);
  const userData = (await context.secrets.userData(spec.userData))?.toString();
  const stamp = { ...stampOn(node), installation, owner, instance, image: imageFingerprint(spec), addresses };
  await associate(cloud, node, stamp, [{ op: 'add', path: '/instance_info', value: instanceInfoOf(spec) }]);
  if (userData === undefined && !spec.networkData) return undefined;
  const metaData = { uuid: instance, name: spec.name, hostname: spec.name };
  return { userData, networkData: spec.networkData, metaData };
}

function instanceInfoOf({ image, rootDevice, bootMode }: HostSpec): object {
  const digest = image?.checksum.replace(/^(md5|sha256|sha512):/i, '') ?? '';
  const algorithm = /^[0-9a-f]+$/i.test(digest) ? HASHES[digest.length] : undefined;
  return {
    image_source: image?.url,
    image_type: 'whole-disk',
    image_disk_format: image?.format,
    // Older Ironics take `image_checksum` for an MD5, whatever its length.
    ...(algorithm ? { image_os_hash_algo: algorithm, image_os_hash_value: digest } : { image_checksum: digest }),
    root_device: rootDevice,
    capabilities: bootMode && { boot_mode: bootMode },
  };
}
