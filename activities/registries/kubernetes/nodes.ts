// Finding the Node of a server, and changing it. A name proves nothing, as a server's replacement has the same name.
import type { V1Node } from '@kubernetes/client-node';
import { allow, type Cluster } from './cluster.js';

/** Tells Muster's cordon from a person's, which is never lifted. */
const CORDON_ANNOTATION = 'muster/cordoned';

/** OpenStack's cloud controller sets `providerID`. Without that, the kubelet reports the machine's UUID, which Nova makes the server's id. */
export function serverIdOf({ spec, status }: V1Node): string | undefined {
  const id = /^openstack:\/\/[^/]*\/([^/]+)$/.exec(spec?.providerID ?? '')?.[1] ?? status?.nodeInfo?.systemUUID;
  return id?.toLowerCase() || undefined;
}

export function nameOf(node: V1Node): string {
  return node.metadata?.name ?? '';
}

/** The server's Node, and any other Node that has the likely name. */
export async function findNode(
  cluster: Cluster,
  serverId: string,
  likelyName: string,
): Promise<{ node?: V1Node; namesake?: V1Node }> {
  const named = await cluster
    .ask(`read Node ${likelyName}`, (options) => cluster.core.readNode({ name: likelyName }, options))
    .catch(allow(404));
  if (named && serverIdOf(named) === serverId) return { node: named };
  return { node: (await cluster.listNodes()).find((node) => serverIdOf(node) === serverId), namesake: named };
}

/** A sentence on why the Node is not Ready, in the cluster's words. Undefined if it is Ready. */
export function whyNotReady(node: V1Node): string | undefined {
  const ready = node.status?.conditions?.find(({ type }) => type === 'Ready');
  if (ready?.status === 'True') return undefined;
  const why = ready?.message ?? ready?.reason;
  return `Node ${nameOf(node)} is not Ready${why ? `: ${why}` : '.'}`;
}

export async function cordon(cluster: Cluster, node: V1Node): Promise<void> {
  if (!node.spec?.unschedulable) await setCordon(cluster, node, true);
}

export async function uncordon(cluster: Cluster, node: V1Node): Promise<void> {
  if (node.metadata?.annotations?.[CORDON_ANNOTATION]) await setCordon(cluster, node, false);
}

async function setCordon(cluster: Cluster, node: V1Node, cordoned: boolean): Promise<void> {
  const name = nameOf(node);
  // A uid cannot change, so the patch fails on another Node of this name.
  const metadata = { uid: node.metadata?.uid, annotations: { [CORDON_ANNOTATION]: cordoned ? 'true' : null } };
  const body = { metadata, spec: { unschedulable: cordoned } };
  await cluster.ask(`${cordoned ? 'cordon' : 'uncordon'} Node ${name}`, (options) =>
    cluster.core.patchNode({ name, body }, options),
  );
}

export async function deleteNode(cluster: Cluster, node: V1Node): Promise<void> {
  const request = { name: nameOf(node), body: { preconditions: { uid: node.metadata?.uid } } };
  await cluster
    .ask(`delete Node ${request.name}`, (options) => cluster.core.deleteNode(request, options))
    .catch(allow(404, 409));
}
