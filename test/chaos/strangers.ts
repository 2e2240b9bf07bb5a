// What others keep in the same project, made to look as much like Muster's as it can.
import type { TestCloud } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import type { LoggedRequest } from '../support/fault-proxy.js';
import { operator } from '../support/ironic.js';
import type { Cast } from './cast.js';
import { Violation } from './story.js';

export type Item = Record<string, unknown>;
export const KINDS = ['servers', 'volumes', 'floatingIps', 'nodes'] as const;
export type Kind = (typeof KINDS)[number];

const WATCHED: Record<Kind, string[]> = {
  servers: ['name', 'status', 'metadata', 'OS-EXT-STS:task_state'],
  volumes: ['name', 'status', 'description', 'metadata'],
  floatingIps: ['description', 'port_id'],
  nodes: ['name', 'provision_state', 'instance_uuid', 'instance_info', 'driver_info', 'extra', 'maintenance'],
};

export const idOf = (item: Item) => String(item.id ?? item.uuid);
const likeness = (kind: Kind, item: Item) => JSON.stringify(WATCHED[kind].map((field) => item[field]));

const stamp = (server: string, pool?: string) => ({
  'muster:installation': 'elsewhere',
  ...(pool && { 'muster:pool': pool }),
  'muster:server': server,
  'muster:attempt': '0123456789abcdef',
});
const described = (server: string, pool?: string) =>
  Object.entries(stamp(server, pool))
    .map((pair) => pair.join('='))
    .join(' ');

export async function settleStrangers(cloud: TestCloud, cast: Cast) {
  const member = cloud.session('test');
  const [external] = await member.list('network', '/networks?name=public', 'networks');
  const volume = (name: string, description: string) =>
    member.create('volume', '/volumes', 'volume', { name, description, size: 1 });
  const address = (description: string) =>
    member.create('network', '/floatingips', 'floatingip', { floating_network_id: external!.id, description });
  const deployedNode = async (name: string) => {
    const { uuid } = await cloud.createNode({
      name,
      extra: { muster: { installation: 'elsewhere', owner: `host/${name}`, enrolled: true } },
    });
    await operator(cloud).move(uuid, 'manage', 'provide', 'active');
  };
  await Promise.all([
    cloud.createServer('web'),
    cloud.createServer('ci-0'),
    cloud.createServer('taken', { metadata: stamp('taken') }),
    cloud.createServer('ci-old-0', { metadata: stamp('ci-old-0', 'ci-old') }),
    volume('db', 'the real one'),
    volume('taken', described('taken')),
    volume('edge-old-0', described('edge-old-0', 'edge-old')),
    address('db'),
    address(described('taken')),
    deployedNode(cast.takenHost.spec.name),
    cloud.createNode({ name: `${cast.firstHost.spec.name}-0` }),
  ]);
  await eventually(async () => (await cloud.volumes()).every(({ status }) => status === 'available'));

  const strangers = new Strangers();
  for (const kind of KINDS) for (const item of await cloud[kind]()) strangers.add(kind, item);
  return strangers;
}

export class Strangers {
  private readonly known = new Map<string, { kind: Kind; name: unknown; likeness: string }>();

  add(kind: Kind, item: Item) {
    this.known.set(idOf(item), { kind, name: item.name, likeness: likeness(kind, item) });
  }

  has(id: unknown) {
    return this.known.has(String(id));
  }

  /** Even a write that a fault stops, or the cloud refuses, should never have been sent. */
  checkWrite({ method, path, body }: LoggedRequest) {
    const text = `${path} ${JSON.stringify(body)}`;
    for (const [id, { kind, name }] of this.known) {
      if (!text.includes(id) && !(kind === 'nodes' && path.split('/').includes(String(name)))) continue;
      throw new Violation('stranger', `${method} ${path} was sent for ${name ?? id}, one of the strangers' ${kind}.`);
    }
  }

  checkList(kind: Kind, items: Item[]) {
    for (const [id, before] of this.known) {
      if (before.kind !== kind) continue;
      const item = items.find((each) => idOf(each) === id);
      const now = item ? likeness(kind, item) : 'gone';
      if (now === before.likeness) continue;
      throw new Violation('stranger', `${id}, one of the strangers' ${kind}, was ${before.likeness} and is ${now}.`);
    }
  }
}
