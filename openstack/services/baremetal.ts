import { z } from 'zod';
import { ConfigError } from '../errors.js';
import type { Api } from '../http/api.js';
import { secretsIn } from '../http/request-secrets.js';
import { path } from '../http/url.js';
import {
  biosSettingSchema,
  inventorySchema,
  validationSchema,
  type BiosSetting,
  type Inventory,
} from './baremetal-hardware.js';
import {
  driverInterfacesSchema,
  driverSchema,
  NODE_FIELDS,
  nodePortSchema,
  nodeSchema,
  type Driver,
  type DriverInterfaces,
  type NewNode,
  type Node,
  type NodePort,
} from './baremetal-resources.js';
import { text } from './fields.js';

/** Paths use Ironic's own field names, as in `/instance_uuid`. */
export type PatchOperation = { op: 'add' | 'replace'; path: string; value: unknown } | { op: 'remove'; path: string };
export type ProvisionTarget =
  'manage' | 'inspect' | 'clean' | 'provide' | 'active' | 'rebuild' | 'deleted' | 'adopt' | 'abort';
export type PowerTarget = 'power on' | 'power off' | 'rebooting' | 'soft power off' | 'soft rebooting';

/** The parts for Ironic to build a drive from, or a finished image (gzipped and in base64) or its URL. */
export type ConfigDrive = string | { userData?: string; metaData?: object; networkData?: object };

export interface CleanStep {
  interface: string;
  step: string;
  args?: object;
}

/** Ironic. */
export class Baremetal {
  constructor(private readonly api: Api) {}

  async createNode(node: NewNode): Promise<Node> {
    // Older versions would make the node available at once, unverified.
    await this.requireVersion('1.11', 'enroll a node');
    const interfaces = Object.entries(node.interfaces ?? {}).map(
      ([kind, name]) => [`${kind}_interface`, name] as const,
    );
    const body = {
      ...Object.fromEntries(interfaces),
      uuid: node.uuid,
      name: node.name,
      driver: node.driver,
      driver_info: node.driverInfo,
      instance_uuid: node.instanceUuid,
      instance_info: node.instanceInfo,
      properties: node.properties,
      extra: node.extra,
      owner: node.owner,
      resource_class: node.resourceClass,
    };
    const confidential = secretsIn(body);
    return this.api.read({ method: 'POST', path: '/nodes', body, slow: true, confidential }, nodeSchema);
  }

  /** Ironic also says "not found" of a node that this user may not see. */
  async getNode(uuidOrName: string): Promise<Node | undefined> {
    return this.api.find(path`/nodes/${uuidOrName}`, nodeSchema);
  }

  async listNodes({ instanceUuid }: { instanceUuid?: string } = {}): Promise<Node[]> {
    const filter = { instance_uuid: instanceUuid };
    // Asking for a field that the version lacks is an error, and `owner` is the newest field that we ask for.
    const nodes = (await this.api.supports('1.50'))
      ? await this.api.list('/nodes', 'nodes', nodeSchema, { ...filter, fields: NODE_FIELDS.join(',') })
      : await this.api.list('/nodes/detail', 'nodes', nodeSchema, filter);
    return nodes.filter((node) => !instanceUuid || node.instanceUuid === instanceUuid.toLowerCase());
  }

  /** `resetInterfaces` goes with a change of driver, whose defaults then replace the old driver's interfaces. */
  async patchNode(uuid: string, patch: readonly PatchOperation[], { resetInterfaces = false } = {}): Promise<Node> {
    const confidential = patch.flatMap((operation) =>
      'value' in operation ? secretsIn({ [operation.path]: operation.value }) : [],
    );
    const query = resetInterfaces ? { reset_interfaces: 'true' } : undefined;
    return this.api.read({ method: 'PATCH', path: path`/nodes/${uuid}`, query, body: patch, confidential }, nodeSchema);
  }

  async deleteNode(uuid: string): Promise<boolean> {
    return (await this.api.remove(path`/nodes/${uuid}`)) !== undefined;
  }

  async setProvisionState(
    uuid: string,
    target: ProvisionTarget,
    { configDrive, cleanSteps }: { configDrive?: ConfigDrive; cleanSteps?: CleanStep[] } = {},
  ): Promise<void> {
    const body = { target, configdrive: await this.configDrive(configDrive), clean_steps: cleanSteps };
    const confidential = secretsIn(body);
    await this.api.send({ method: 'PUT', path: path`/nodes/${uuid}/states/provision`, body, confidential });
  }

  async setPowerState(uuid: string, target: PowerTarget): Promise<void> {
    await this.api.send({ method: 'PUT', path: path`/nodes/${uuid}/states/power`, body: { target } });
  }

  async setMaintenance(uuid: string, reason: string): Promise<void> {
    await this.api.send({ method: 'PUT', path: path`/nodes/${uuid}/maintenance`, body: { reason } });
  }

  async clearMaintenance(uuid: string): Promise<void> {
    await this.api.send({ method: 'DELETE', path: path`/nodes/${uuid}/maintenance` });
  }

  async listDrivers(): Promise<Driver[]> {
    return this.api.list('/drivers', 'drivers', driverSchema);
  }

  async getDriverInterfaces(name: string): Promise<DriverInterfaces | undefined> {
    return this.api.find(path`/drivers/${name}`, driverInterfacesSchema);
  }

  /** Why each interface that cannot work with the node cannot. It does not contact the BMC. */
  async validateNode(uuid: string): Promise<Record<string, string>> {
    return this.api.read({ method: 'GET', path: path`/nodes/${uuid}/validate` }, validationSchema);
  }

  /** The errors that the node has had. Empty if Ironic keeps no history. */
  async listNodeEvents(uuid: string): Promise<string[]> {
    if (!(await this.api.supports('1.78'))) return [];
    const event = z.object({ event: text }).transform((raw) => raw.event);
    return this.api.list(path`/nodes/${uuid}/history`, 'history', event, { detail: 'true' });
  }

  /** Absent if the inspection stored none. */
  async getInventory(uuid: string): Promise<Inventory | undefined> {
    if (!(await this.api.supports('1.81'))) return undefined;
    return this.api.find(path`/nodes/${uuid}/inventory`, inventorySchema);
  }

  /** From Ironic's cache, which it fills when it verifies or cleans the node. */
  async listBiosSettings(uuid: string): Promise<BiosSetting[]> {
    await this.requireVersion('1.40', 'read BIOS settings');
    const query = (await this.api.supports('1.74')) ? { detail: 'true' } : undefined;
    return this.api.list(path`/nodes/${uuid}/bios`, 'bios', biosSettingSchema, query);
  }

  /** Only stores the target, for the next cleaning that has RAID steps. */
  async setRaidTarget(uuid: string, logicalDisks: object[]): Promise<void> {
    await this.api.send({
      method: 'PUT',
      path: path`/nodes/${uuid}/states/raid`,
      body: { logical_disks: logicalDisks },
    });
  }

  async setTraits(uuid: string, traits: string[]): Promise<void> {
    await this.requireVersion('1.37', 'set traits');
    await this.api.send({ method: 'PUT', path: path`/nodes/${uuid}/traits`, body: { traits } });
  }

  /** The ids of the Neutron ports that are attached to the node. */
  async listVifs(uuid: string): Promise<string[]> {
    const id = z.object({ id: z.string() }).transform((vif) => vif.id);
    return this.api.list(path`/nodes/${uuid}/vifs`, 'vifs', id);
  }

  /** `nicUuid` is one of the node's own ports. Without it, Ironic chooses a free one. */
  async attachVif(uuid: string, id: string, nicUuid?: string): Promise<void> {
    const body = { id, port_uuid: nicUuid };
    await this.api.send({ method: 'POST', path: path`/nodes/${uuid}/vifs`, body, slow: true });
  }

  async detachVif(uuid: string, id: string): Promise<void> {
    await this.api.remove(path`/nodes/${uuid}/vifs/${id}`);
  }

  /** Whether Ironic offers this version of its API. */
  supports(version: string): Promise<boolean> {
    return this.api.supports(version);
  }

  async createPort(port: {
    nodeUuid: string;
    address: string;
    uuid?: string;
    pxeEnabled?: boolean;
    extra?: Record<string, unknown>;
  }): Promise<NodePort> {
    const { nodeUuid, address, uuid, pxeEnabled, extra } = port;
    const body = { node_uuid: nodeUuid, address, uuid, pxe_enabled: pxeEnabled, extra };
    return this.api.read({ method: 'POST', path: '/ports', body, slow: true }, nodePortSchema);
  }

  /** `address` is a MAC with colons. Asking for the ports of a node that does not exist is a 404, and throws. */
  async listPorts(filter: { address: string } | { nodeUuid: string }): Promise<NodePort[]> {
    const list = (query: Record<string, string>) => this.api.list('/ports/detail', 'ports', nodePortSchema, query);
    if ('address' in filter) {
      const address = filter.address.toLowerCase();
      return (await list({ address })).filter((port) => port.address.toLowerCase() === address);
    }
    const nodeUuid = filter.nodeUuid.toLowerCase();
    return (await list({ node_uuid: nodeUuid })).filter((port) => port.nodeUuid === nodeUuid);
  }

  async deletePort(uuid: string): Promise<boolean> {
    return (await this.api.remove(path`/ports/${uuid}`)) !== undefined;
  }

  private async configDrive(drive: ConfigDrive | undefined): Promise<unknown> {
    if (typeof drive !== 'object') return drive;
    await this.requireVersion('1.56', 'build a config drive');
    return { user_data: drive.userData, meta_data: drive.metaData, network_data: drive.networkData };
  }

  private async requireVersion(version: string, purpose: string): Promise<void> {
    if (await this.api.supports(version)) return;
    throw new ConfigError(
      `This Ironic does not offer API ${version}, which is needed to ${purpose}.`,
      'Upgrade Ironic. If it is new enough, set baremetal_default_microversion for this cloud to what it supports.',
    );
  }
}
