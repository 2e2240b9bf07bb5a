// A project's lists, for one round of the audit. Each is fetched at most once, and only if something needs it.
import type { ResourceKind } from '../../model/template.js';
import type { Cloud, FloatingIp, Port, Server, Volume } from '../../openstack/index.js';
import type { LeftoverId } from '../../protocol/audit.js';
import { listAllServers } from '../nova/list.js';
import { listAllPorts, stablePartsAmong, type StampedPart } from '../parts/inventory.js';
import { listAllVolumes } from '../server/cinder.js';
import { RESOURCE_DRIVERS } from '../server/kinds.js';
import { listAllFloatingIps } from '../server/steps/floating-ip.js';
import { currentImageId } from '../template/names.js';

/** The next round confirms the rest. */
const MAX_CONFIRMED = 200;

export class Listing {
  readonly #fetched = new Map<string, Promise<unknown>>();

  constructor(readonly cloud: Cloud) {}

  readonly servers = (): Promise<Server[]> => this.#once('servers', listAllServers);
  readonly volumes = (): Promise<Volume[]> => this.#once('volumes', listAllVolumes);
  readonly ports = (): Promise<Port[]> => this.#once('ports', listAllPorts);
  readonly floatingIps = (): Promise<FloatingIp[]> => this.#once('floatingIps', listAllFloatingIps);

  stableParts(): Promise<StampedPart[]> {
    return this.#once('stableParts', async () => {
      const [volumes, ports, addresses] = await Promise.all([this.volumes(), this.ports(), this.floatingIps()]);
      return stablePartsAmong({ volumes, ports, addresses });
    });
  }

  imageId(name: string): Promise<string | undefined> {
    return this.#once(`image ${name}`, (cloud) => currentImageId(cloud, name));
  }

  /** The ids of the servers, volumes and floating IPs among the leftovers that the cloud no longer has. */
  async findGone(leftovers: readonly LeftoverId[]): Promise<string[]> {
    const lists = { server: this.servers, volume: this.volumes, address: this.floatingIps };
    const gone: string[] = [];
    for (const kind of Object.keys(lists) as ResourceKind[]) {
      const ofKind = leftovers.filter((leftover) => leftover.kind === kind);
      const listed = new Set(ofKind.length > 0 ? (await lists[kind]()).map(({ id }) => id) : []);
      // Absence from a list proves nothing.
      const unlisted = ofKind.filter(({ id }) => !listed.has(id)).slice(0, MAX_CONFIRMED);
      const states = await Promise.all(unlisted.map(({ id }) => RESOURCE_DRIVERS[kind].read(this.cloud, id)));
      gone.push(...unlisted.filter((_, index) => !states[index]).map(({ id }) => id));
    }
    return gone;
  }

  #once<T>(key: string, fetch: (cloud: Cloud) => Promise<T>): Promise<T> {
    if (!this.#fetched.has(key)) this.#fetched.set(key, fetch(this.cloud));
    return this.#fetched.get(key) as Promise<T>;
  }
}
