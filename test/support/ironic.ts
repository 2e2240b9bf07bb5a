import type { Reason } from '../../model/reasons.js';
import type { HostSpec } from '../../model/spec.js';
import type { Status } from '../../model/status.js';
import type { IronicNode, TestCloud } from './cloud.js';
import { eventually } from './eventually.js';
import { QUICK } from './specs.js';

export const VERBS = { service: 'baremetal', method: 'PUT', path: /\/states\/provision$/ } as const;

/** The provision verbs that Muster has sent, in order, whether or not they got through. */
export function verbsSent(cloud: TestCloud, nodeUuid = '') {
  const requests = cloud.proxy.requests(VERBS).filter(({ path }) => path.includes(nodeUuid));
  return requests.map(({ body }) => (body as { target: string }).target);
}

/** What a person does to Ironic, past the proxy. */
export function operator(cloud: TestCloud) {
  const call = <Body>(method: string, path: string, body?: unknown) =>
    cloud.session('admin').call<Body>('baremetal', method, path, body);
  const idle = (uuid: string) =>
    eventually(async () => {
      const node = await cloud.node(uuid);
      return !node.reservation && !node.target_power_state && !isMoving(node) && node;
    });
  return {
    call,
    idle,
    ports: (uuid: string) =>
      cloud.session('admin').list<{ address: string }>('baremetal', `/nodes/${uuid}/ports`, 'ports'),
    /** Waits out a lock. `undefined` removes the field. */
    set: (uuid: string, path: string, value: unknown) =>
      cloud.patchNode(uuid, [{ op: value === undefined ? 'remove' : 'add', path, value }]),
    async move(uuid: string, ...targets: string[]) {
      for (const target of targets) {
        await call('PUT', `/nodes/${uuid}/states/provision`, { target });
        await idle(uuid);
      }
    },
  };
}

export const failing = (reason: Reason) => (status: Status) => status.problem?.reason === reason;

/** Nothing serves it. Ironic may ask it for its headers, so it is on loopback. */
export const IMAGE = { url: 'http://127.0.0.1:9/os.qcow2', checksum: 'ab'.repeat(32) };

/** A host that is to be deployed, with a name and a MAC that no other test has. */
export function hostSpec(cloud: TestCloud, stem: string, fields: Partial<HostSpec> = {}): HostSpec {
  const [name, bootMac] = [cloud.unique(stem), cloud.uniqueMac()];
  const host = { kind: 'Host', name, cloud: 'admin', driver: 'fake-hardware', bootMac } as const;
  return { ...host, erase: true, image: IMAGE, policy: QUICK, ...fields };
}

export const isMoving = (node: IronicNode) => /ing$/.test(node.provision_state);
