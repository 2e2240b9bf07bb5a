import { setTimeout as sleep } from 'node:timers/promises';
import { Session } from '../../test/support/cloud-session.js';
import type { Server } from '../../test/support/cloud.js';
import type { Outcome } from '../programs.js';
import { type Contender, type Driver, WANTED, type Work } from './contender.js';

const POLL_INTERVAL_MS = 1000;

/** The time that the cloud itself needs: all requests at once, then one list a second, with no process to start. */
export const floor: Contender = {
  id: 'floor',
  label: 'Floor (bare requests)',
  install: async () => `Node ${process.version}`,
  prepare: async (work) => floorDriver(work),
};

function floorDriver(work: Work): Driver {
  let life = new AbortController();
  const attempt = (job: typeof up): Promise<Outcome> => {
    const session = new Session(work.cloud.proxy.authUrl, work.cloud.session(WANTED.cloud).account);
    life = new AbortController();
    // Its requests all leave at once, so a kill can only stop it listening.
    const killed = new Promise((_, reject) => life.signal.addEventListener('abort', () => reject(life.signal.reason)));
    return Promise.race([job(session, work, life.signal), killed]).then(
      () => ({ ok: true, output: '' }),
      (error: unknown) => ({ ok: false, output: String(error) }),
    );
  };
  const kill = async (): Promise<void> => life.abort();
  return { up: () => attempt(up), down: () => attempt(down), crash: kill, close: kill };
}

async function up(session: Session, { servers, networked }: Work, signal: AbortSignal): Promise<void> {
  const [images, networks, existing] = await Promise.all([
    session.list('image', `/images?name=${WANTED.image}`, 'images'),
    networked ? session.list('network', `/networks?name=${WANTED.network}`, 'networks') : undefined,
    listServers(session),
  ]);
  // The seeded flavors' ids are their names.
  const template = {
    imageRef: images[0]?.id,
    flavorRef: WANTED.flavor,
    networks: networks?.map(({ id }) => ({ uuid: id })) ?? 'none',
  };
  const missing = Array.from({ length: servers }, (_, slot) => `${WANTED.name}-${slot}`).filter(
    (name) => !existing.some((server) => server.name === name),
  );
  await allOrFirstError(missing.map((name) => session.create('compute', '/servers', 'server', { name, ...template })));
  await pollUntil(session, signal, (seen) => seen.every((server) => server.status !== 'BUILD'));
}

async function down(session: Session, _work: Work, signal: AbortSignal): Promise<void> {
  await allOrFirstError((await listServers(session)).map(({ id }) => session.remove('compute', `/servers/${id}`)));
  await pollUntil(session, signal, (seen) => seen.length === 0);
}

function listServers(session: Session): Promise<Server[]> {
  return session.list<Server>('compute', '/servers/detail', 'servers');
}

async function pollUntil(session: Session, signal: AbortSignal, isDone: (seen: Server[]) => boolean): Promise<void> {
  while (!isDone(await listServers(session))) await sleep(POLL_INTERVAL_MS, undefined, { signal });
}

/** Unlike `Promise.all`, it leaves no request in flight when it fails. */
async function allOrFirstError(requests: Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(requests);
  await Promise.all(requests);
}
