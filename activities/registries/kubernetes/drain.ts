// One round of a drain. It is `kubectl drain --ignore-daemonsets --delete-emptydir-data --force`, as in Cluster API.
import type { V1Node, V1Pod } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { nameSome } from '../../../model/text.js';
import { activityNow } from '../../support/clock.js';
import { hasStatus, type Cluster } from './cluster.js';
import { nameOf, whyNotReady } from './nodes.js';

const EVICTIONS_AT_ONCE = 10;
const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';
const CORDON_TAINT = 'node.kubernetes.io/unschedulable';

/** Evicts what it may. Says what is awaited, or gives undefined if the Node is drained. */
export async function evictPods(
  cluster: Cluster,
  node: V1Node,
  { overdue }: { overdue: boolean },
): Promise<{ message: string; isRefused?: true } | undefined> {
  const fieldSelector = `spec.nodeName=${nameOf(node)}`;
  const { items } = await cluster.ask(`list the pods of Node ${nameOf(node)}`, (options) =>
    cluster.core.listPodForAllNamespaces({ fieldSelector }, options),
  );
  const pods = items.filter((pod) => !staysWithNode(pod));
  const running = pods.filter(({ metadata }) => !metadata?.deletionTimestamp);
  const refusals = await pLimit(EVICTIONS_AT_ONCE).map(running, (pod) => evict(cluster, pod));
  const refusal = refusals.find((each) => each !== undefined);
  if (refusal) return { message: `Node ${nameOf(node)} cannot be drained. ${refusal}`, isRefused: true };
  // Only a kubelet can confirm that a pod has ended, and that of a Node which is not Ready may never.
  const awaited = whyNotReady(node) ? [] : pods.filter((pod) => !overdue || !mayNeverEnd(pod));
  return awaited.length > 0
    ? { message: `Pods are ending on Node ${nameOf(node)}: ${nameSome(awaited.map(titleOf))}.` }
    : undefined;
}

/** Gives a sentence on why the pod may not go, if it may not. */
async function evict(cluster: Cluster, pod: V1Pod): Promise<string | undefined> {
  const { name = '', namespace = '', uid } = pod.metadata ?? {};
  // A StatefulSet gives the name to a new pod, on another Node.
  const body = { metadata: { name, namespace }, deleteOptions: { preconditions: { uid } } };
  try {
    await cluster.ask(`evict pod ${titleOf(pod)}`, (options) =>
      cluster.core.createNamespacedPodEviction({ name, namespace, body }, options),
    );
    return undefined;
  } catch (error) {
    if (hasStatus(error, 404, 409)) return undefined;
    if (!hasStatus(error, 403, 429, 500)) throw error;
    const causeOf = (reason: string): string | undefined =>
      error.causes.find((each) => each.reason === reason)?.message;
    if (causeOf('NamespaceTerminating')) return undefined;
    const { fault = '' } = error.cause;
    const why = causeOf('DisruptionBudget') ?? (fault.includes('PodDisruptionBudget') ? fault : undefined);
    if (!why) throw error;
    return `Pod ${titleOf(pod)} may not be evicted: ${why}`;
  }
}

/** A DaemonSet would start its pod again, and the kubelet alone runs a mirror pod. */
function staysWithNode({ metadata }: V1Pod): boolean {
  const isDaemon = metadata?.ownerReferences?.some(({ controller, kind }) => controller && kind === 'DaemonSet');
  return isDaemon === true || metadata?.annotations?.[MIRROR_ANNOTATION] !== undefined;
}

/** The pod has outlived its grace period, or its successors can come back to a cordoned Node. */
function mayNeverEnd({ metadata, spec }: V1Pod): boolean {
  const endsAtMs = metadata?.deletionTimestamp?.getTime() ?? Infinity;
  const ignoresCordon = spec?.tolerations?.some(
    ({ key, operator, effect }) =>
      (key ? key === CORDON_TAINT : operator === 'Exists') && (!effect || effect === 'NoSchedule'),
  );
  return endsAtMs < activityNow() || ignoresCordon === true;
}

function titleOf({ metadata }: V1Pod): string {
  return `${metadata?.namespace}/${metadata?.name}`;
}
