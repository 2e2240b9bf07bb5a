import { setTimeout as sleep } from 'node:timers/promises';
import { Session } from '../../test/support/cloud-session.js';
import type { Server } from '../../test/support/cloud.js';
import type { Outcome } from '../programs.js';
import { type Contender, type Driver, WANTED, type Work } from './contender.js';

const POLL_INTERVAL_MS = 1000;

/** How a floor learns which servers there are, and whether any is still building. */
interface Polling {
  list(session: Session): Promise<Pick<Server, 'id' | 'name'>[]>;
  isBuilding(session: Session): Promise<boolean>;
}

const listInDetail = (session: Session): Promise<Server[]> => session.list('compute', '/servers/detail', 'servers');

export const floor = floorWith('floor', 'Floor, detailed lists', {
  list: listInDetail,
  isBuilding: async (session) => (await listInDetail(session)).some(({ status }) => status === 'BUILD'),
});

/** Nova need not ask Neutron about a list of bare ids. The addresses are read once, at the end. */
export const leanFloor = floorWith('lean-floor', 'Floor, lists of ids', {
  list: (session) => session.list('compute', '/servers', 'servers'),
  isBuilding: async (session) =>
    (await session.list('compute', '/servers?status=BUILD', 'servers')).length > 0 ||
    (await listInDetail(session)).some(({ status }) => status === 'BUILD'),
});

/** The time that the cloud itself needs: all requests at once, then one list a second, with no process to start. */
function floorWith(id: string, label: string, polling: Polling): Contender {
  return {
    id,
    label,
    install: async () => `Node ${process.version}`,
    prepare: async (work) => floorDriver(work, polling),
  };
}

function floorDriver(work: Work, polling: Polling): Driver {
  let life = new AbortController();
  const attempt = (job: typeof up): Promise<Outcome> => {
    const session = new Session(work.cloud.proxy.authUrl, work.cloud.session(WANTED.cloud).account);
    life = new AbortController();
    // Its requests all leave at once, so a kill can only stop it listening.
    const killed = new Promise((_, reject) => life.signal.addEventListener('abort', () => reject(life.signal.reason)));
    return Promise.race([job(session, polling, life.signal, work), killed]).then(
      () => ({ ok: true, output: '' }),
      (error: unknown) => ({ ok: false, output: String(error) }),
    );
  };
  const kill = async (): Promise<void> => life.abort();
  return { up: () => attempt(up), down: () => attempt(down), crash: kill, close: kill };
}

async function up(
  session: Session,
  polling: Polling,
  signal: AbortSignal,
  { servers, networked }: Work,
): Promise<void> {
  const [images, networks, existing] = await Promise.all([
    session.list('image', `/images?name=${WANTED.image}`, 'images'),
    networked ? session.list('network', `/networks?name=${WANTED.network}`, 'networks') : undefined,
    polling.list(session),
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
  await pollWhile(() => polling.isBuilding(session), signal);
}

async function down(session: Session, polling: Polling, signal: AbortSignal): Promise<void> {
  await allOrFirstError((await polling.list(session)).map(({ id }) => session.remove('compute', `/servers/${id}`)));
  await pollWhile(async () => (await polling.list(session)).length > 0, signal);
}

async function pollWhile(isPending: () => Promise<boolean>, signal: AbortSignal): Promise<void> {
  while (await isPending()) await sleep(POLL_INTERVAL_MS, undefined, { signal });
}

/** Unlike `Promise.all`, it leaves no request in flight when it fails. */
async function allOrFirstError(requests: Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(requests);
  await Promise.all(requests);
}
