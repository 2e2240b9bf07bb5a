import { z } from 'zod';
import { ConfigError } from '../errors.js';
import type { Api } from '../http/api.js';
import { path } from '../http/url.js';
import {
  flavorSchema,
  keypairSchema,
  serverGroupSchema,
  serverSchema,
  zoneSchema,
  type Flavor,
  type Keypair,
  type Server,
  type ServerGroup,
  type Zone,
} from './compute-resources.js';
import { absoluteLimits, text, type Quota } from './fields.js';

export interface NewServer {
  name: string;
  imageId?: string;
  /** Used instead of the image, and deleted with the server. */
  bootVolumeId?: string;
  flavorId: string;
  /** Empty for a server without a network. */
  networkIds: readonly string[];
  /** By the index in `networkIds`: a port to use, which outlives the server. Nova makes the others. */
  portIds?: readonly (string | undefined)[];
  /** Attached from the start, and not deleted with the server. */
  dataVolumeIds?: readonly string[];
  keyName?: string;
  /** Names or ids. */
  securityGroups?: readonly string[];
  /** As the server should receive it, not encoded. */
  userData?: string | Uint8Array;
  availabilityZone?: string;
  metadata: Record<string, string>;
  tags?: readonly string[];
  configDrive?: boolean;
  serverGroupId?: string;
}

export type ComputeLimits = Record<'cores' | 'ramMb' | 'instances', Quota>;

/** Only the id is kept: the answer also holds the server's admin password. */
const createdSchema = z.object({ server: z.object({ id: z.string() }) });

/** Nova. */
export class Compute {
  constructor(private readonly api: Api) {}

  /** Not repeatable: each call that arrives makes a server. `cloudTimeMs` suits `changesSinceMs`. */
  async createServer(server: NewServer): Promise<{ id: string; cloudTimeMs: number }> {
    const userData = server.userData?.length ? Buffer.from(server.userData).toString('base64') : undefined;
    const body = {
      server: {
        name: server.name,
        flavorRef: server.flavorId,
        ...disksOf(server),
        networks: await this.networks(server),
        key_name: server.keyName,
        security_groups: server.securityGroups?.length ? server.securityGroups.map((name) => ({ name })) : undefined,
        user_data: userData,
        availability_zone: server.availabilityZone,
        metadata: server.metadata,
        tags: await this.tags(server.tags),
        config_drive: server.configDrive,
      },
      'os:scheduler_hints': server.serverGroupId ? { group: server.serverGroupId } : undefined,
    };
    const confidential = userData ? [userData] : [];
    const reply = await this.api.send({ method: 'POST', path: '/servers', body, slow: true, confidential });
    return { id: reply.parse(createdSchema).server.id, cloudTimeMs: reply.cloudTimeMs };
  }

  /** With `changesSinceMs`, by the cloud's clock, only what changed since, including DELETED servers. */
  async listServers({ changesSinceMs }: { changesSinceMs?: number } = {}): Promise<Server[]> {
    const since = changesSinceMs === undefined ? undefined : new Date(changesSinceMs).toISOString();
    const servers = await this.api.list('/servers/detail', 'servers', serverSchema, { 'changes-since': since });
    // A server that moves into its cell between two pages can be on both.
    return [...new Map(servers.map((server) => [server.id, server])).values()];
  }

  /** Far cheaper than the detailed list, for which Nova asks Neutron about every server. */
  async listServerIds({ status }: { status?: string } = {}): Promise<string[]> {
    const servers = await this.api.list('/servers', 'servers', z.object({ id: z.string() }), { status });
    return servers.map(({ id }) => id);
  }

  /** As cheap as listing ids. `containing` filters by name. A server in a cell that is down has no name. */
  async listServerNames({ containing }: { containing?: string } = {}): Promise<{ id: string; name?: string }[]> {
    const schema = z.object({ id: z.string(), name: z.string().optional() });
    return this.api.list('/servers', 'servers', schema, { name: containing });
  }

  async getServer(id: string): Promise<Server | undefined> {
    return (await this.api.find(path`/servers/${id}`, z.object({ server: serverSchema })))?.server;
  }

  /** Starts the deletion; false if the server was gone already. */
  async deleteServer(id: string): Promise<{ cloudTimeMs: number } | false> {
    const reply = await this.api.remove(path`/servers/${id}`);
    return reply ? { cloudTimeMs: reply.cloudTimeMs } : false;
  }

  /** Ends a SOFT_DELETED server's wait to be reclaimed, during which it keeps its volumes. */
  async reclaimServer(id: string): Promise<void> {
    await this.api.send({ method: 'POST', path: path`/servers/${id}/action`, body: { forceDelete: null } });
  }

  /** Not repeatable: each call that arrives reboots. A hard reboot also starts a server that is stopped. */
  async rebootServer(id: string, type: 'SOFT' | 'HARD'): Promise<void> {
    await this.api.send({ method: 'POST', path: path`/servers/${id}/action`, body: { reboot: { type } } });
  }

  async getConsoleOutput(id: string, lines: number): Promise<string> {
    const body = { 'os-getConsoleOutput': { length: lines } };
    const reply = await this.api.send({ method: 'POST', path: path`/servers/${id}/action`, body });
    return reply.parse(z.object({ output: text })).output;
  }

  /** Other keys stay as they are. */
  async setServerMetadata(id: string, metadata: Record<string, string>): Promise<void> {
    await this.api.send({ method: 'POST', path: path`/servers/${id}/metadata`, body: { metadata } });
  }

  /** False if the key, or the server, was gone already. */
  async deleteServerMetadata(id: string, key: string): Promise<boolean> {
    return (await this.api.remove(path`/servers/${id}/metadata/${key}`)) !== undefined;
  }

  /** Replaces all that the server had. */
  async setServerTags(id: string, tags: readonly string[]): Promise<void> {
    await this.api.send({ method: 'PUT', path: path`/servers/${id}/tags`, body: { tags } });
  }

  /** Undoes `delete_on_termination`. Needs microversion 2.85. */
  async keepVolumeOnDelete(id: string, volumeId: string): Promise<void> {
    const body = { volumeAttachment: { volumeId, delete_on_termination: false } };
    const attachment = path`/servers/${id}/os-volume_attachments/${volumeId}`;
    await this.api.send({ method: 'PUT', path: attachment, body, microversion: '2.85' });
  }

  /** In the order of their devices, so a boot volume comes first. */
  async listAttachedVolumeIds(id: string): Promise<string[]> {
    const schema = z.object({ volumeId: z.string(), device: text });
    const attached = await this.api.list(path`/servers/${id}/os-volume_attachments`, 'volumeAttachments', schema);
    return attached.toSorted((a, b) => a.device.localeCompare(b.device)).map(({ volumeId }) => volumeId);
  }

  async limits(): Promise<ComputeLimits> {
    const pick = await this.api.read({ method: 'GET', path: '/limits' }, absoluteLimits);
    return {
      cores: pick('maxTotalCores', 'totalCoresUsed'),
      ramMb: pick('maxTotalRAMSize', 'totalRAMUsed'),
      instances: pick('maxTotalInstances', 'totalInstancesUsed'),
    };
  }

  /** The limits on one server and on one server group. Null is unlimited. */
  async sizeLimits(): Promise<Record<'metadataItems' | 'serverGroupMembers', number | null>> {
    const pick = await this.api.read({ method: 'GET', path: '/limits' }, absoluteLimits);
    return { metadataItems: pick('maxServerMeta').limit, serverGroupMembers: pick('maxServerGroupMembers').limit };
  }

  async listFlavors(): Promise<Flavor[]> {
    return this.api.list('/flavors/detail', 'flavors', flavorSchema);
  }

  async getFlavor(id: string): Promise<Flavor | undefined> {
    // /flavors/detail is the list of flavors.
    if (id === 'detail') return undefined;
    return (await this.api.find(path`/flavors/${id}`, z.object({ flavor: flavorSchema })))?.flavor;
  }

  async getKeypair(name: string): Promise<Keypair | undefined> {
    return (await this.api.find(path`/os-keypairs/${name}`, z.object({ keypair: keypairSchema })))?.keypair;
  }

  async listAvailabilityZones(): Promise<Zone[]> {
    return this.api.list('/os-availability-zone', 'availabilityZoneInfo', zoneSchema);
  }

  async listServerGroups(): Promise<ServerGroup[]> {
    return this.api.list('/os-server-groups', 'server_groups', serverGroupSchema);
  }

  private async networks({ networkIds: ids, portIds = [] }: NewServer): Promise<object[] | 'none'> {
    if (ids.length > 0) return ids.map((uuid, index) => (portIds[index] ? { port: portIds[index] } : { uuid }));
    if (await this.api.supports('2.37')) return 'none';
    // Leaving the field out is no substitute: Nova would pick a network by itself.
    throw new ConfigError(
      'This cloud cannot create a server without a network: that needs compute API 2.37.',
      'Give the server at least one network.',
    );
  }

  private async tags(tags: readonly string[] = []): Promise<readonly string[] | undefined> {
    if (tags.length === 0) return undefined;
    if (await this.api.supports('2.52')) return tags;
    this.api.warn('servers are created without their tags, which need compute API 2.52.');
    return undefined;
  }
}

function disksOf({ imageId, bootVolumeId, dataVolumeIds = [] }: NewServer): object {
  const volume = (uuid: string): object => ({ uuid, source_type: 'volume', destination_type: 'volume' });
  const data = dataVolumeIds.map((id) => ({ ...volume(id), boot_index: -1, delete_on_termination: false }));
  if (!bootVolumeId && data.length === 0) return { imageRef: imageId };
  const root = bootVolumeId ? volume(bootVolumeId) : { uuid: imageId, source_type: 'image', destination_type: 'local' };
  return {
    imageRef: bootVolumeId ? '' : imageId,
    block_device_mapping_v2: [{ ...root, boot_index: 0, delete_on_termination: true }, ...data],
  };
}
