import { createHash } from 'node:crypto';
import { where, type State } from '../state.js';

/** A pool's members mostly share their user data, so each text is stored once, under its digest. */
export function keepUserData(state: State, text: string): string {
  const digest = createHash('sha256').update(text).digest('base64url');
  if (!state.userData.has(digest)) state.userData.set(digest, text);
  return digest;
}

export function dropUnusedUserData(state: State, digest: string): void {
  if (where(state.servers, (server) => server.userDataDigest === digest).length === 0) state.userData.delete(digest);
}
