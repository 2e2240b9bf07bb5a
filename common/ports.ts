import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { StartupError } from './startup-error.js';

export const LOOPBACK = '127.0.0.1';

/** Below the range that the system hands out by itself, where any connection could take the port before we use it. */
const [LOWEST_PORT, HIGHEST_PORT] = [10_000, 25_000];
const MAX_TRIES = 100;

export async function isPortFree(port: number): Promise<boolean> {
  try {
    const server = createServer().listen(port, LOOPBACK);
    await once(server, 'listening');
    await once(server.close(), 'close');
    return true;
  } catch {
    return false;
  }
}

export async function freePort(preferred?: number): Promise<number> {
  const candidates = Array.from({ length: MAX_TRIES }, () => randomInt(LOWEST_PORT, HIGHEST_PORT));
  for (const port of preferred === undefined ? candidates : [preferred, ...candidates]) {
    if (await isPortFree(port)) return port;
  }
  throw new StartupError(`Cannot listen on any port of ${LOOPBACK}. Check that the loopback interface is up.`);
}
