import type { IronicNode } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import { assertStatus, assertText, client, cloud } from './contract.js';

export const ironic = client('baremetal', 'admin');

export function assertRefusal(reply: { status: number; body: unknown }, status: number, message: string | RegExp) {
  assertStatus(reply, status);
  assertText(JSON.parse((reply.body as { error_message: string }).error_message).faultstring, message);
}

export function patch(uuid: string, ...operations: [op: string, path: string, value?: unknown][]) {
  return ironic<IronicNode>(
    `PATCH /nodes/${uuid}`,
    operations.map(([op, path, value]) => ({ op, path, value })),
  );
}

export function send(uuid: string, target: string) {
  return ironic(`PUT /nodes/${uuid}/states/provision`, { target });
}

export function nicsOf(uuid: string) {
  type Nic = { uuid: string; address: string; internal_info: object };
  return cloud.session('admin').list<Nic>('baremetal', `/ports/detail?node=${uuid}`, 'ports');
}

export function settled(uuid: string) {
  return eventually(async () => {
    const node = await cloud.node(uuid);
    return !node.reservation && !/(ing|wait)$/.test(node.provision_state) && node;
  });
}

/** Sends each verb and waits for its end. Gives the node after the last. */
export async function drive(uuid: string, ...verbs: string[]) {
  for (const verb of verbs) {
    assertStatus(await send(uuid, verb), 202);
    await settled(uuid);
  }
  return cloud.node(uuid);
}
