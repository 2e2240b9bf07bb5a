// The volumes, port and addresses of each name in a pool that keeps them. They are learnt from the create requests and
// from the cloud's lists, and never from Muster's stamps.
import type { Spec } from '../../model/spec.js';
import type { Server } from '../support/cloud.js';
import { type LoggedRequest, matches, SERVER_CREATE } from '../support/fault-proxy-log.js';
import { bears, dataVolumesOf } from './cast.js';
import { type Rule, Violation } from './story.js';
import { idOf, type Item } from './strangers.js';

/** Something that a name's server has run with. */
interface Belonging {
  name: string;
  /** Such as "port" or "volume data". */
  role: string;
  /** For a fixed address, the address. */
  id: string;
  sinceMs: number;
  /** It was there while a scale-down or a delete was under way, which an older history may take up again. */
  wasInQuestion: boolean;
}

interface Create {
  name: string;
  atMs: number;
  /** By role. */
  ids: Map<string, string | undefined>;
}

interface CreateBody {
  server: {
    name: string;
    networks: { port?: string }[];
    block_device_mapping_v2?: { uuid: string; boot_index: number }[];
  };
}

const isVolume = (role: string) => role.startsWith('volume ');

export class Belongings {
  private held: Belonging[] = [];
  /** How many names may still go. Which ones is left to Muster. */
  private mayGo = 0;
  private rewound = false;
  private readonly lastCreates = new Map<string, Create>();
  /** By id: each server in the last reading, and the create that made it. */
  private servers = new Map<string, Create | undefined>();
  /** By id: servers that were there before their name's next create, and when that came. */
  private readonly succeededAtMs = new Map<string, number>();
  /** By id: when a part's name last went, or its delete was last sent. Only a later create can make it a belonging. */
  private readonly freedAtMs = new Map<string, number>();

  constructor(
    private readonly spec: Spec,
    private readonly ref: string,
  ) {}

  /** A scale-down by `count`, or a delete. */
  letGo(count = Infinity) {
    if (count <= 0) return;
    this.mayGo += count;
    for (const belonging of this.held) belonging.wasInQuestion = true;
  }

  /** Muster's history was put back, to when it may have wanted `more` names than now. */
  rewind(more: number) {
    this.rewound = true;
    this.letGo(more);
  }

  /** Muster says Ready or Deleted, and exactly these names have a server. From now on they all stay. */
  settle(names: unknown[]) {
    if (this.mayGo > 0) for (const { name } of this.held) if (!names.includes(name)) this.endName(name);
    this.mayGo = 0;
    this.rewound = false;
  }

  /** Gives true if the servers should be read at once, as the request shows that one has gone or has come up. */
  checkWrite(request: LoggedRequest) {
    if (matches(SERVER_CREATE, request)) return this.checkCreate(request.body as CreateBody);
    const { service, method, path } = request;
    const [, collection, id, rest] = path.split('/');
    if (method === 'DELETE' && rest === undefined && collection !== 'servers') {
      this.freedAtMs.set(id, Date.now());
      const belonging = this.held.find((each) => each.id === id);
      if (belonging) this.requireAsked(belonging, `${method} ${path} was sent`);
    }
    return service === 'volume' && method === 'PUT';
  }

  checkServers(all: Server[], begunAtMs: number) {
    const own = all.filter(({ name }) => bears(this.spec, name));
    this.servers = new Map(own.map(({ id, name }) => [id, this.servers.get(id) ?? this.lastCreates.get(name)]));
    for (const server of own) {
      const { id, name, status, addresses } = server;
      if (begunAtMs >= (this.succeededAtMs.get(id) ?? Infinity))
        this.fail('overlap', `The volumes of ${name} went into a create while its server ${id} was still there.`);
      const create = this.servers.get(id);
      if (!create || status !== 'ACTIVE') continue;
      for (const [role, part] of create.ids) {
        if (part && create.atMs > (this.freedAtMs.get(part) ?? 0)) this.hold(name, role, part);
      }
      const fixed = Object.values(addresses)
        .flat()
        .find((address) => address['OS-EXT-IPS:type'] === 'fixed');
      if (fixed && this.find(name, 'port')?.id === create.ids.get('port')) this.hold(name, 'fixed address', fixed.addr);
    }
  }

  /** A volume can also go with no request that names it: with its server. */
  checkVolumes(volumes: Item[], begunAtMs: number) {
    const ids = volumes.filter(({ status }) => status !== 'deleting').map(idOf);
    const gone = this.held.find(({ role, id, sinceMs }) => isVolume(role) && sinceMs < begunAtMs && !ids.includes(id));
    if (gone) this.fail('lost', `The ${describe(gone)} is gone, and no request deleted it.`);
  }

  checkAddresses(addresses: Item[], begunAtMs: number) {
    for (const { name, id: port } of this.held.filter(({ role, sinceMs }) => role === 'port' && sinceMs < begunAtMs)) {
      const address = addresses.find(({ port_id: bound }) => bound === port);
      if (address) this.hold(name, 'floating IP', idOf(address));
    }
  }

  private checkCreate({ server: { name, networks, block_device_mapping_v2: disks = [] } }: CreateBody) {
    if (!bears(this.spec, name)) return false;
    const volumes = disks.filter(({ boot_index: index }) => index !== 0);
    const ids: Create['ids'] = new Map([['port', networks[0]?.port]]);
    for (const [index, volume] of dataVolumesOf(this.spec).entries())
      ids.set(`volume ${volume.name}`, volumes[index]?.uuid);
    for (const [role, id] of ids) {
      if (!id) this.fail('swapped', `A create of ${name} has no ${role}.`);
      this.requireSame(name, role, id);
    }
    const atMs = Date.now();
    for (const [id, earlier] of this.servers) {
      if (earlier?.name === name && !this.succeededAtMs.has(id)) this.succeededAtMs.set(id, atMs);
    }
    this.lastCreates.set(name, { name, atMs, ids });
    return true;
  }

  private hold(name: string, role: string, id: string) {
    this.requireSame(name, role, id);
    if (!this.find(name, role)) this.held.push({ name, role, id, sinceMs: Date.now(), wasInQuestion: this.mayGo > 0 });
  }

  private requireSame(name: string, role: string, id: string) {
    const before = this.find(name, role);
    if (before && before.id !== id) this.fail('swapped', `${name} had the ${role} ${before.id}, and now gets ${id}.`);
    const other = this.held.find((each) => each.id === id && each.name !== name);
    if (other) this.fail('swapped', `${name} gets the ${describe(other)}.`);
  }

  /** The first delete of a name's part shows that Muster has chosen this name to go. */
  private requireAsked(belonging: Belonging, what: string) {
    const { name, role, wasInQuestion } = belonging;
    if (this.isKept(role)) this.fail('lost', `${what} for the ${describe(belonging)}, which is to be kept.`);
    if (this.mayGo > 0) this.mayGo--;
    else if (!(this.rewound && wasInQuestion))
      this.fail(isVolume(role) ? 'lost' : 'swapped', `${what} for the ${describe(belonging)}, whose name is to stay.`);
    this.endName(name);
  }

  private endName(name: string) {
    const freed = this.held.filter((each) => each.name === name && !this.isKept(each.role));
    for (const { id } of freed) this.freedAtMs.set(id, Date.now());
    this.held = this.held.filter((each) => !freed.includes(each));
  }

  private find(name: string, role: string) {
    return this.held.find((each) => each.name === name && each.role === role);
  }

  private isKept(role: string) {
    return dataVolumesOf(this.spec).some(({ name, onDelete }) => role === `volume ${name}` && onDelete !== 'delete');
  }

  private fail(rule: Rule, message: string): never {
    throw new Violation(rule, message, this.ref);
  }
}

const describe = ({ role, id, name }: Belonging) => `${role} (${id}) of ${name}`;
