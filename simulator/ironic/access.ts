import { setTimeout as sleep } from 'node:timers/promises';
import { looksLikeUuid } from '../formats.js';
import { header, type Call, type AnonymousCall } from '../http/api.js';
import { MiddlewareError, refuse } from '../http/errors.js';
import { isAdmin, ROLES, type Caller } from '../keystone/records.js';
import { where, type State } from '../state.js';
import type { BaremetalNode } from './records.js';

/** How an Ironic that runs without Keystone authenticates callers. */
export type IronicAuth = 'none' | { username: string; password: string };

/** Ironic tries three times to lock a node, a second apart. Here the tries are one step apart, to keep tests quick. */
const LOCK_RETRIES = 2;
const MAX_LOCK_PAUSE_MS = 1000;

export function standaloneCaller(auth: IronicAuth, call: AnonymousCall): Caller {
  if (auth !== 'none') {
    const expected = `Basic ${Buffer.from(`${auth.username}:${auth.password}`).toString('base64')}`;
    const given = header(call, 'Authorization');
    if (given !== expected) {
      const message = given ? 'Incorrect username or password' : 'Authorization required';
      const headers = { 'WWW-Authenticate': 'Basic realm="Baremetal API"' };
      throw new MiddlewareError({ status: 401, body: { error: { message, code: 401 } }, headers });
    }
  }
  return { userId: '', projectId: '', system: true, roles: [...ROLES] };
}

function deny(rule: string): never {
  return refuse(403, `Access was denied to the following resource: baremetal:${rule}`);
}

export function requireAdmin({ caller }: Call, rule: string): void {
  if (!isAdmin(caller)) deny(rule);
}

/** Scopes are enforced, so a project's admin has a say only over the nodes that the project owns. */
export function requireOwningAdmin({ caller }: Call, node: BaremetalNode | undefined, rule: string): void {
  if (!isAdmin(caller) || !(caller.system || node?.owner === caller.projectId)) deny(rule);
}

export function requireSystem({ caller }: Call, rule: string): void {
  if (!caller.system) deny(rule);
}

/** For a rule that has no project scope at all. Ironic does not catch that refusal, so it is a 500 and not a 403. */
export function requireSystemScope({ caller }: Call, rule: string, check: string): void {
  if (caller.system) return;
  refuse(500, `"baremetal:${rule}": "${check}" requires a scope of ['system'], request was made with project scope.`);
}

export function maySee(caller: Caller, node: BaremetalNode): boolean {
  return caller.system || [node.owner, node.lessee].includes(caller.projectId);
}

export function nodeNamed(state: State, name: string): BaremetalNode | undefined {
  return where(state.nodes, (node) => node.name?.toLowerCase() === name.toLowerCase())[0];
}

export function isValidName(name: string): boolean {
  return /^[\w.~-]{1,255}$/.test(name);
}

export function findNode({ state, caller }: Call, ident: string): BaremetalNode {
  if (!isValidName(ident)) refuse(400, `Expected UUID or name for node: ${ident}`);
  const node = looksLikeUuid(ident) ? state.nodes.get(ident.toLowerCase()) : nodeNamed(state, ident);
  return node && maySee(caller, node) ? node : refuse(404, `Node ${ident} could not be found.`);
}

export function refuseLocked({ uuid, reservation }: BaremetalNode): never {
  return refuse(
    409,
    `Node ${uuid} is locked by host ${reservation}, please retry after the current operation is completed.`,
  );
}

/** Runs `work` once the node is unlocked, in the same tick as the check, so nothing can lock it in between. */
export async function whenUnlocked<T>(call: Call, uuid: string, work: (node: BaremetalNode) => T): Promise<T> {
  for (let retries = 0; ; retries++) {
    const node = findNode(call, uuid);
    if (!node.reservation) return work(node);
    if (retries === LOCK_RETRIES) refuseLocked(node);
    await sleep(Math.min(call.cloud.timing.ironicStepMs, MAX_LOCK_PAUSE_MS));
    call.cloud.catchUp();
  }
}
