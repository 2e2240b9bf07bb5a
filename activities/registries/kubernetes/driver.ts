// The Kubernetes registry. The kubelet makes the Node; Muster lets it in, waits for it, drains it and deletes it.
import type { V1Node } from '@kubernetes/client-node';
import type { KubernetesRegistration } from '../../../model/spec.js';
import { serverStays } from '../../../model/template.js';
import { isSameOwner, stampFromMetadata } from '../../../protocol/stamp.js';
import type { ActivityContext } from '../../context.js';
import { readServerBatched } from '../../nova/read.js';
import { classify, Failure } from '../../support/failures.js';
import type {
  AttemptCall,
  DeregisterCall,
  DeregisterResult,
  MachineHealth,
  Progress,
  RegistryCall,
  RegistryDriver,
} from '../driver.js';
import { leftoverIn, overdueLeftover } from '../leftovers.js';
import type { Cluster } from './cluster.js';
import { evictPods } from './drain.js';
import { openCluster } from './kubeconfig.js';
import { cordon, deleteNode, findNode, nameOf, serverIdOf, uncordon, whyNotReady } from './nodes.js';
import { requireRights } from './rights.js';
import { issueToken, revokeToken } from './token.js';

const KIND = 'kubernetes';
const ASK_AGAIN_MS = 2000;

/** Given once the Node has been Ready. */
type Receipt = { node: string; cluster: string[] };

export function kubernetesDriver(context: ActivityContext): RegistryDriver {
  async function lookUp(call: RegistryCall): Promise<{ cluster: Cluster; node?: V1Node; namesake?: V1Node }> {
    const cluster = await openCluster(context, call.options);
    const likelyName = (call.receipt as Receipt | undefined)?.node ?? call.stamp.server;
    const found = await findNode(cluster, call.server.id, likelyName);
    if (found.node || isHomeOf(cluster, call)) return { cluster, ...found };
    const message = `Secret ${cluster.secret} now leads to another cluster than the one that Node ${likelyName} has joined.`;
    const remedy = `Put a kubeconfig for that Node's cluster in secret ${cluster.secret}. Only a new server can join another cluster.`;
    throw new Failure('ScopeChanged', message, { remedy });
  }

  async function withdraw(call: AttemptCall): Promise<void> {
    if (makesTokens(call)) await revokeToken(await openCluster(context, call.options), call.stamp);
  }

  /** Lets go of a Node that stays in its cluster. */
  async function release(call: RegistryCall): Promise<V1Node | undefined> {
    const { cluster, node } = await lookUp(call);
    if (node) await uncordon(cluster, node);
    await withdraw(call);
    return node;
  }

  async function drain(call: DeregisterCall): Promise<DeregisterResult> {
    // First, so that no Node joins behind the drain's back.
    await withdraw(call);
    const { cluster, node } = await lookUp(call);
    if (!node) return {};
    const server = await readServerBatched(await context.open(call.pin), call.server.id);
    if (server && !isSameOwner(stampFromMetadata(server.metadata), call.stamp)) {
      await uncordon(cluster, node);
      return { leftover: leftoverIn(KIND, call, "Its server is no longer this installation's.") };
    }
    await cordon(cluster, node);
    // The pods have gone with their server, so a budget has nothing left to protect.
    const awaited = server && (await evictPods(cluster, node, call));
    if (!awaited) return {};
    if (call.forced) return { message: `The drain was cut short at policy.drainTimeout. ${awaited.message}` };
    // The spec of something that is being deleted cannot change.
    const wayOut =
      call.reason === 'deleted'
        ? 'leave the server running with muster delete --keep'
        : 'set policy.drainTimeout to delete it regardless';
    const remedy = `Make room for the pod elsewhere, change that budget, or ${wayOut}.`;
    return { notYetMs: ASK_AGAIN_MS, message: awaited.message, remedy: awaited.isRefused ? remedy : undefined };
  }

  return {
    check: async (check) =>
      requireRights(await openCluster(context, check.options), { makesTokens: makesTokens(check) }),

    prepare: async ({ options, stamp, validForMs }) => ({
      token: await issueToken(await openCluster(context, options), stamp, validForMs),
    }),

    withdraw,

    async register(call) {
      const { cluster, node, namesake } = await lookUp(call);
      if (node) await uncordon(cluster, node);
      // What has become of a Node that was Ready once is for `health` to say.
      const awaited = call.receipt ? undefined : awaitedOf(call, node, namesake);
      if (awaited) return { ...awaited, notYetMs: ASK_AGAIN_MS };
      await withdraw(call);
      return { receipt: node ? ({ node: nameOf(node), cluster: cluster.marks } satisfies Receipt) : call.receipt };
    },

    async health(calls) {
      const cluster = await openCluster(context, calls[0]?.options ?? {});
      const nodes = await cluster.listNodes();
      const byServer = new Map(nodes.map((node) => [serverIdOf(node), node]));
      return calls.map((call): MachineHealth => {
        const { server } = call;
        const node = byServer.get(server.id);
        if (!node && !isHomeOf(cluster, call)) return { state: 'unknown' };
        const message = node ? whyNotReady(node) : `The cluster no longer has a Node for server ${server.id}.`;
        return message ? { state: 'unhealthy', message } : { state: 'healthy' };
      });
    },

    async deregister(call) {
      try {
        return serverStays(call.reason) ? await release(call).then(() => ({})) : await drain(call);
      } catch (error) {
        // A removal that Muster itself has chosen can wait: without the cluster, nobody knows what it would break.
        const mustGoOn = serverStays(call.reason) || call.reason === 'deleted' || call.reason === 'failed';
        const isClustersFault = error instanceof Failure && error.cause.reason !== 'CloudUnavailable';
        if (isClustersFault && (call.forced || (call.silent && mustGoOn)))
          return { leftover: overdueLeftover(KIND, call, error) };
        throw error;
      }
    },

    // Not before the server is gone, or its kubelet could make the Node again.
    async afterDelete(call) {
      const { cluster, node } = await lookUp(call);
      if (node) await deleteNode(cluster, node);
    },

    // `delete --keep` is the way past a cluster that is gone, so it gets one try.
    abandon: (call) =>
      release(call).then(
        (node) => node && leftoverIn(KIND, call),
        (error: unknown) => leftoverIn(KIND, call, `Its Node may be cordoned: ${classify(error).message}`),
      ),
  };
}

/** Whether a missing Node would mean anything. */
function isHomeOf({ marks }: Cluster, { receipt }: RegistryCall): boolean {
  return (receipt as Receipt | undefined)?.cluster.some((mark) => marks.includes(mark)) ?? true;
}

function makesTokens({ options }: Pick<AttemptCall, 'options'>): boolean {
  return (options as KubernetesRegistration).bootstrapToken === true;
}

function awaitedOf({ server }: RegistryCall, node?: V1Node, namesake?: V1Node): Progress | undefined {
  if (node) {
    const message = whyNotReady(node);
    return message ? { message } : undefined;
  }
  if (!namesake) return { message: `No Node has joined for server ${server.id}.` };
  const name = nameOf(namesake);
  return {
    message: `Node ${name} is that of ${namesake.spec?.providerID ?? 'an unknown machine'}, and not of server ${server.id}.`,
    remedy: `If that machine is gone, run kubectl delete node ${name}. If it is this one, give its kubelet --provider-id.`,
  };
}
