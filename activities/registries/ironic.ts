// The Ironic registry. It associates a server with an existing node, or enrolls a node as far as `manageable`. It never
// cleans the node.
import { refOf } from '../../model/ref.js';
import type { IronicRegistration } from '../../model/spec.js';
import type { Cloud, Node } from '../../openstack/index.js';
import { DELETABLE_STATES, isStampOf, type NodeStamp } from '../../protocol/node-stamp.js';
import type { Pin } from '../../protocol/pin.js';
import { isSameOwner, stampFromMetadata } from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { hasOtherInstance, nodeBusy, requireMayOwn, writeToNode, type NodeRequester } from '../ironic/conflicts.js';
import {
  associate,
  deleteNode,
  driverInfoPatch,
  enroll,
  findNode,
  leftoverOf,
  patchNode,
  removeNodeStamp,
} from '../ironic/nodes.js';
import { requireDriver } from '../ironic/drivers.js';
import { derivedUuid, nameOf, setStamp, stampOn } from '../ironic/stamp.js';
import { activityNow } from '../support/clock.js';
import { Failure } from '../support/failures.js';
import { pollUntil } from '../support/poll-until.js';
import type { RegistryCall, RegistryDriver } from './driver.js';

/**
 * A BMC that does not answer keeps a node verifying for a minute or more. A longer wait than this shows as NodeBusy.
 */
const VERIFY_WAIT_MS = 20_000;
const VERIFY_POLL_MS = 500;

/** Where the node is, so that later calls go to the same Ironic and the same node. */
type Receipt = Pick<Pin, 'cloud' | 'projectId' | 'region'> & { nodeUuid: string };

interface NodeLookup {
  cloud: Cloud;
  options: IronicRegistration;
  requester: NodeRequester;
  /** The uuid that Muster gives the node, if it enrolls one. */
  uuid: string;
  node?: Node;
}

export function ironicDriver(context: ActivityContext): RegistryDriver {
  function open(pin: Pin, { cloud = pin.cloud }: IronicRegistration, receipt?: Receipt): Promise<Cloud> {
    const pinned = receipt ?? (cloud === pin.cloud ? pin : undefined);
    return pinned ? context.open(pinned) : context.openByName(cloud);
  }

  async function lookUp(
    call: Pick<RegistryCall, 'pin' | 'options' | 'receipt' | 'adopt'>,
    name: string,
    instance?: string,
  ): Promise<NodeLookup> {
    const [options, receipt] = [call.options as IronicRegistration, call.receipt as Receipt | undefined];
    const cloud = await open(call.pin, options, receipt);
    const owner = refOf({ kind: 'Server', name });
    const uuid = derivedUuid('node', owner);
    const node = await findNode(cloud, receipt?.nodeUuid, ...(options.node ? [options.node] : [uuid, name]));
    const requester = {
      installation: call.pin.installation,
      owner,
      instance,
      named: !!options.node,
      adopt: call.adopt,
    };
    return { cloud, options, requester, uuid, node };
  }

  /** An adopted server brings its node along, although the node may still have the former installation's stamp. */
  async function isOurs(
    { pin, stamp: ours, server }: RegistryCall,
    node: Node,
    requester: NodeRequester,
  ): Promise<boolean> {
    const stamp = stampOn(node);
    if (isStampOf(stamp, requester)) return true;
    if (stamp?.owner !== requester.owner || stamp.instance !== server.id || hasOtherInstance(node, requester))
      return false;
    const found = await (await context.open(pin)).compute.getServer(server.id);
    return isSameOwner(stampFromMetadata(found?.metadata ?? {}), ours);
  }

  /** Whether a newer server of the same name has taken over the node. A restored workflow must not undo that. */
  async function servesSuccessor({ pin, stamp: ours, server }: RegistryCall, node: Node): Promise<boolean> {
    const instance = stampOn(node)?.instance;
    if (instance === undefined || instance === server.id) return false;
    const found = await (await context.open(pin)).compute.getServer(instance);
    return isSameOwner(stampFromMetadata(found?.metadata ?? {}), ours);
  }

  return {
    async check({ name, serverId, ...call }) {
      const options = call.options as IronicRegistration;
      const cloud = await open(call.pin, options);
      await context.secrets.resolve(options.driverInfo);
      if (options.driver) await requireDriver(cloud, options.driver);
      const lookup = name === undefined ? undefined : await lookUp(call, name, serverId);
      const node = lookup ? lookup.node : await findNode(cloud, options.node);
      if (options.node && !node) throw nodeNotFound(cloud, options.node);
      if (lookup && node) await requireMayOwn(context, node, lookup.requester);
    },

    async register(call) {
      const name = call.stamp.server;
      const { cloud, options, requester, uuid, node: found } = await lookUp(call, name, call.server.id);
      const { driver } = options;
      const { installation, owner, instance } = requester;
      const driverInfo = await context.secrets.resolve(options.driverInfo);
      let node =
        found ?? (driver && (await enroll(cloud, { uuid, name, driver, driverInfo }, { installation, owner })));
      if (!node) throw nodeNotFound(cloud, options.node);
      if (!(await isOurs(call, node, requester)) || hasOtherInstance(node, requester)) {
        await requireMayOwn(context, node, requester);
      }

      const former = stampOn(node);
      const enrolled = former?.owner === owner && former.enrolled;
      const stamp = {
        installation,
        owner,
        pool: call.stamp.pool,
        instance,
        enrolled,
        driverKeys: Object.keys(driverInfo),
      };
      node = await awaitVerification(cloud, node);
      // A verification can outlast the call that began it, so its failure may first be seen here.
      if (former?.verifying && node.lastError) await requireVerified(cloud, node, stamp);
      const verifying = (enrolled && node.provisionState === 'enroll') || undefined;
      node = await associate(cloud, node, { ...stamp, verifying }, driver ? driverInfoPatch(node, driverInfo) : []);
      if (verifying) await requireVerified(cloud, await verify(cloud, node), stamp);
      const { projectId, region } = await cloud.scope();
      const receipt = { cloud: cloud.name, projectId, region, nodeUuid: node.uuid } satisfies Receipt;
      return { nodeUuid: node.uuid, receipt };
    },

    async deregister(call) {
      const { cloud, requester, node: found } = await lookUp(call, call.stamp.server, call.server.id);
      if (!found || (await servesSuccessor(call, found))) return {};
      if (!(await isOurs(call, found, requester))) {
        const note = "It no longer bears this installation's stamp.";
        return found.instanceUuid === requester.instance ? { leftover: leftoverOf(found, note) } : {};
      }
      const node = await awaitVerification(cloud, found);
      const taken = hasOtherInstance(node, requester);
      const enrolled = stampOn(node)?.enrolled;
      if (enrolled && !taken && DELETABLE_STATES.includes(node.provisionState)) {
        await deleteNode(cloud, node);
        return {};
      }
      await removeNodeStamp(cloud, node, { dissociate: !taken });
      const use = taken ? `associated it with instance ${node.instanceUuid}` : `made it ${node.provisionState}`;
      return enrolled ? { leftover: leftoverOf(node, `Someone else has ${use}.`) } : {};
    },

    async abandon(call) {
      const { cloud, requester, node } = await lookUp(call, call.stamp.server, call.server.id);
      if (!node || (await servesSuccessor(call, node))) return undefined;
      const ours = await isOurs(call, node, requester);
      if (ours) await removeNodeStamp(cloud, node);
      return ours || node.instanceUuid === requester.instance ? leftoverOf(node) : undefined;
    },
  };
}

function nodeNotFound(cloud: Cloud, node: string | undefined): Failure {
  const remedy = 'Enroll that node, name another, or use a clouds.yaml entry that may see it.';
  return new Failure('RegistrationFailed', `Cloud ${cloud.name} sees no node ${node} in Ironic.`, { remedy });
}

async function verify(cloud: Cloud, node: Node): Promise<Node> {
  await writeToNode(cloud, node, (ironic) => ironic.setProvisionState(node.uuid, 'manage'));
  return awaitVerification(cloud, { ...node, provisionState: 'verifying' });
}

/** Reports a failed verification only once: `stamp` lacks `verifying`, so the next try verifies again. */
async function requireVerified(cloud: Cloud, node: Node, stamp: NodeStamp): Promise<void> {
  if (node.provisionState !== 'enroll') return;
  await patchNode(cloud, node, [setStamp({ ...stamp, driverKeys: stampOn(node)?.driverKeys })]);
  throw new Failure('RegistrationFailed', `Ironic could not verify node ${nameOf(node)}.`, { fault: node.lastError });
}

async function awaitVerification(cloud: Cloud, node: Node): Promise<Node> {
  if (node.provisionState !== 'verifying') return node;
  let latest = node;
  const look = async (): Promise<Node | undefined> => {
    const now = await cloud.baremetal.getNode(node.uuid);
    if (!now) throw new Failure('RegistrationFailed', `Node ${nameOf(node)} has gone.`, { repeat: 'call' });
    latest = now;
    return now.provisionState === 'verifying' ? undefined : now;
  };
  const verified = await pollUntil(activityNow() + VERIFY_WAIT_MS, look, VERIFY_POLL_MS);
  if (!verified) throw nodeBusy(latest);
  return verified;
}
