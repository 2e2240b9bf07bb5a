// What one `muster import` looks up in the cloud. Servers are mostly alike, so each thing is asked for once.
import type { Cloud, Flavor, FloatingIp, Server, ServerGroup, Volume, Zone } from '../../openstack/index.js';
import { listAllVolumes } from '../server/cinder.js';
import { listAllFloatingIps } from '../server/steps/floating-ip.js';
import { byIdOrName } from '../template/names.js';

type Named = { id: string; name: string };
type Find = (nameOrId: string) => Promise<Named[]>;

/** One server's import. Whoever leaves something out of its spec says so in `notes`. */
export interface Draft {
  cloud: Cloud;
  catalog: ImportCatalog;
  server: Server;
  notes: string[];
}

export class ImportCatalog {
  readonly #answers = new Map<string, Promise<unknown>>();

  constructor(private readonly cloud: Cloud) {}

  /** Like the next three: the name if it stands for exactly this id, else the id. Undefined if that is not found either. */
  image(id: string): Promise<string | undefined> {
    const find: Find = async (text) =>
      (await this.cloud.image.findImages(text)).filter(({ status }) => status === 'active');
    return this.#nameOrId('image', id, find);
  }

  network(id: string): Promise<string | undefined> {
    return this.#nameOrId('network', id, (text) => this.cloud.network.findNetworks(text));
  }

  securityGroup(id: string): Promise<string | undefined> {
    return this.#nameOrId('security group', id, (text) => this.cloud.network.findSecurityGroups(text));
  }

  serverGroup(id: string): Promise<string | undefined> {
    return this.#nameOrId('server group', id, async (text) => byIdOrName(await this.serverGroups(), text));
  }

  /** The id of its project. */
  networkOwner(id: string): Promise<string | undefined> {
    return this.#once(`owner of ${id}`, async () => (await this.cloud.network.findNetworks(id))[0]?.projectId);
  }

  serverGroups(): Promise<ServerGroup[]> {
    return this.#once('server groups', () => this.cloud.compute.listServerGroups());
  }

  flavors(): Promise<Flavor[]> {
    return this.#once('flavors', () => this.cloud.compute.listFlavors());
  }

  zones(): Promise<Zone[]> {
    return this.#once('zones', () => this.cloud.compute.listAvailabilityZones());
  }

  volumes(): Promise<Volume[]> {
    return this.#once('volumes', () => listAllVolumes(this.cloud));
  }

  volumeTypes(): Promise<Named[]> {
    return this.#once('volume types', () => this.cloud.volume.listTypes());
  }

  floatingIps(): Promise<FloatingIp[]> {
    return this.#once('floating IPs', () => listAllFloatingIps(this.cloud));
  }

  /** Null is unlimited. */
  async metadataLimit(): Promise<number | null> {
    return (await this.#once('limits', () => this.cloud.compute.sizeLimits())).metadataItems;
  }

  #nameOrId(kind: string, id: string, find: Find): Promise<string | undefined> {
    return this.#once(`${kind} ${id}`, async () => {
      const found = (await find(id)).find((each) => each.id === id);
      if (!found?.name) return found?.id;
      const [match, twin] = await find(found.name);
      return match?.id === id && !twin ? found.name : id;
    });
  }

  #once<T>(key: string, ask: () => Promise<T>): Promise<T> {
    if (!this.#answers.has(key)) this.#answers.set(key, ask());
    return this.#answers.get(key) as Promise<T>;
  }
}
