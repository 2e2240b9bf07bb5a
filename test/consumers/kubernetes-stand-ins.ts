/** What a cluster without kubelets lacks: Nodes that join, pods that start and end, and something that replaces them. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { SimulatedServer, Simulator } from '../../simulator/index.js';
import { eventually } from '../support/eventually.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import type { TestCluster } from './kubernetes-cluster.js';

export const PODS = '/api/v1/namespaces/default/pods';
const BUDGETS = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';
const WHO_AM_I = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
const ready = (status: string, message?: string) => ({ conditions: [{ type: 'Ready', status, message }] });
const isReady = ({ status }) => status.conditions?.some((it) => it.type === 'Ready' && it.status === 'True');

export function startStandIns(cluster: TestCluster, simulator: Simulator) {
  const { api } = cluster;
  const errors: unknown[] = [];
  const running = new Map<string, SimulatedServer>();
  const standIns = {
    /** The machines whose kubelet never comes up. */
    isBroken: (_name: string) => false,
    /** Makes the Node that a machine's kubelet registers. */
    nodeOf: ({ name, id }: SimulatedServer): object => ({
      metadata: { name },
      spec: { providerID: `openstack:///${id}` },
      status: ready('True'),
    }),
    /** Every machine's user data, which is its bootstrap token. */
    tokens: [] as string[],
    /** The groups that each token logged in with. */
    groups: [] as string[][],
    /** How many pods of the app `web` to keep, each on a Node of its own. */
    replicas: 0,
    /** Pods of `web` that were Ready, and on a machine that ran: the fewest since this was last set. */
    fewestServing: Infinity,
    setReady: (name: string, status: string, message?: string) =>
      api('PATCH', `/api/v1/nodes/${name}/status`, { status: ready(status, message) }),
    async addPod(name: string, nodeName: string, metadata: object = {}) {
      const spec = { nodeName, containers: [{ name: 'app', image: 'none' }] };
      await api('POST', PODS, { metadata: { name, ...metadata }, spec });
      await api('PATCH', `${PODS}/${name}/status`, { status: { phase: 'Running', ...ready('True') } });
    },
    async addBudget(app: string, minAvailable: number, name = app) {
      await api('POST', BUDGETS, { metadata: { name }, spec: { minAvailable, selector: { matchLabels: { app } } } });
      await eventually(async () => (await api('GET', `${BUDGETS}/${name}`)).status.currentHealthy >= minAvailable);
    },
    removeBudget: (name: string) => api('DELETE', `${BUDGETS}/${name}`),
  };

  /** Joins only with a token that the real API server accepts. */
  async function join(server: SimulatedServer) {
    const token = server.userData.trim();
    standIns.tokens.push(token);
    if (standIns.isBroken(server.name)) return;
    const review = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
    standIns.groups.push((await eventually(() => api('POST', WHO_AM_I, review, { token }))).status.userInfo.groups);
    await api('POST', '/api/v1/nodes', standIns.nodeOf(server), { allow: [409] });
  }

  let serial = 0;
  async function tend() {
    const up = new Set([...running.values()].map(({ name }) => name));
    const [nodes, pods] = [await cluster.nodes(), await cluster.pods()];
    const web = pods.filter(({ metadata }) => metadata.labels?.app === 'web' && !metadata.deletionTimestamp);
    const serving = web.filter((pod) => isReady(pod) && up.has(pod.spec.nodeName));
    standIns.fewestServing = Math.min(standIns.fewestServing, serving.length);

    const isLive = (name: string) => nodes.some((node) => node.metadata.name === name && isReady(node));
    for (const { metadata, spec } of pods) {
      if (!metadata.deletionTimestamp || !isLive(spec.nodeName)) continue;
      await api('DELETE', `${PODS}/${metadata.name}?gracePeriodSeconds=0`, undefined, { allow: [404] });
    }
    const hasPod = ({ metadata }) => web.some(({ spec }) => spec.nodeName === metadata.name);
    const vacant = nodes.find((node) => isReady(node) && !node.spec.unschedulable && !hasPod(node));
    if (vacant && web.length < standIns.replicas) {
      await standIns.addPod(`web-${serial++}`, vacant.metadata.name, { labels: { app: 'web' } });
    }
  }

  simulator.watchServers({
    onBoot(server) {
      running.set(server.id, server);
      join(server).catch((error) => errors.push(error));
    },
    onDelete: ({ id }) => running.delete(id),
  });
  let isOver = false;
  const tending = (async () => {
    for (; !isOver; await sleep(100)) await tend().catch((error) => errors.push(error));
  })();
  closeAfterTest({
    async close() {
      isOver = true;
      await tending;
      for (const path of [`${PODS}?gracePeriodSeconds=0`, BUDGETS, '/api/v1/nodes']) await api('DELETE', path);
    },
    report: async () => errors.join('\n'),
  });
  return standIns;
}
