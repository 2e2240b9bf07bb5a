import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { ACCEPTED, NO_CONTENT, ok } from '../http/reply.js';
import { insert, where } from '../state.js';
import type { Keypair } from './records.js';

const newKeypair = z.object({ keypair: z.object({ name: z.string().min(1), public_key: z.string().optional() }) });

function find({ state, caller }: Call, name: string): Keypair {
  const { userId } = caller;
  return state.keypairs.get(`${userId}/${name}`) ?? refuse(404, `Keypair ${name} not found for user ${userId}`);
}

function view({ name, publicKey, userId }: Keypair): object {
  return { keypair: { name, public_key: publicKey, user_id: userId, type: 'ssh' } };
}

export const keypairRoutes: Routes = {
  'GET /v2.1/os-keypairs': ({ state, caller }) =>
    ok({ keypairs: where(state.keypairs, ({ userId }) => userId === caller.userId).map(view) }),
  'GET /v2.1/os-keypairs/:name': (call, name) => ok(view(find(call, name))),
  'POST /v2.1/os-keypairs': ({ state, caller: { userId }, body, version }) => {
    const { name, public_key } = parse(newKeypair, body).keypair;
    const id = `${userId}/${name}`;
    if (state.keypairs.has(id)) refuse(409, `Key pair '${name}' already exists.`);
    const publicKey = public_key ?? `ssh-ed25519 ${randomBytes(51).toString('base64')}`;
    if (!/^(ssh|ecdsa)-\S+ \S+/.test(publicKey)) refuse(400, 'Keypair data is invalid: failed to generate fingerprint');
    return { status: version >= 2 ? 201 : 200, body: view(insert(state.keypairs, { id, userId, name, publicKey })) };
  },
  'DELETE /v2.1/os-keypairs/:name': (call, name) => {
    call.state.keypairs.delete(find(call, name).id);
    return call.version >= 2 ? NO_CONTENT : ACCEPTED;
  },
};
