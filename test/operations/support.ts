import assert from 'node:assert/strict';
import type { PoolSpec, ServerSpec } from '../../client/index.js';
import { type RunOptions, startProcess } from '../support/muster-process.js';

export { tempFolder } from '../support/temp-folder.js';

const server = { image: 'lab-image', flavor: 'tiny', networks: [] };

export function serverSpec(name: string, changes: Partial<ServerSpec> = {}): ServerSpec {
  return { kind: 'Server', name, cloud: 'test', server, ...changes };
}

export function poolSpec(name: string, replicas: number, policy: PoolSpec['policy'] = {}): PoolSpec {
  return { kind: 'Pool', name, cloud: 'test', replicas, server, policy };
}

/** Gives what the program printed, and fails with it unless it exits 0. */
export async function succeed(command: string, args: string[], options?: RunOptions) {
  const { code, stdout, stderr } = await startProcess(command, args, options).ended;
  assert.equal(code, 0, `${command} ${args.join(' ')}\n${stdout}${stderr}`);
  return stdout;
}

export async function get(port: number, path: string) {
  const response = await fetch(`http://127.0.0.1:${port}${path}`);
  return { status: response.status, text: await response.text() };
}
