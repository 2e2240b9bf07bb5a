// The steps and undos of a server, each with the means to hold it, fail it, and have it run twice.
import { once } from 'node:events';
import net from 'node:net';
import {
  ADDRESS_CREATE,
  editServers,
  neutronRefusal,
  refusal,
  SERVER_READS,
  VOLUME_CREATE,
} from '../support/answers.js';
import { onLab } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { dataVolume, PORT_CREATE } from '../support/parts.js';
import { BUILD_POLL, SERVER_DELETE } from '../support/server-checks.js';
import { WITH_PARTS } from '../support/specs.js';
import { listen, startWebhook } from '../support/webhook.js';

/** The cloud does the work and the activity hears of a failure, so Temporal runs it again. */
const answerLost = fault.forwardThenAnswer(502);

/**
 * A step gives, for one subject, the `server` keys that bring it about, and a trap for each way of breaking it. A trap
 * has `reached()`, which waits until the step has run into it, and `release()`. `as` is the reason that a failure shows.
 */
function request(
  match,
  { server = {}, as = 'CloudUnavailable', fail = fault.answer(500), failing = match, repeat = answerLost } = {},
) {
  return ({ proxy }) => {
    const trap = (rule, isHit = () => rule.hits > 0) => ({
      reached: () => eventually(isHit),
      release: () => rule.release(),
    });
    return {
      server,
      as,
      hold() {
        const rule = proxy.on(match, fault.hold('after'), { times: 1 });
        return trap(rule, () => rule.held === 1);
      },
      fail: () => trap(proxy.on(failing, fail)),
      repeat: () => trap(proxy.on(match, repeat, { times: 1 })),
    };
  };
}

function webhook(event, refusedWith) {
  return async () => {
    const answers = { ready: 200, remove: 200 };
    const hook = await startWebhook(answers);
    const trap = (answer) => {
      let release;
      const released = new Promise((resolve) => (release = resolve)).then(() => (answers[event] = 200));
      answers[event] = () => answer(released);
      return { reached: () => eventually(() => hook.of(event).length > 0), release };
    };
    const serversTold = (of) => hook.of(of).map(({ body }) => body.serverId);
    return {
      server: { register: hook.plain },
      as: 'RegistrationFailed',
      hold: () => trap((released) => released),
      fail: () => trap(() => refusedWith),
      repeat: () => trap(() => (hook.of(event).length > 1 ? 200 : 502)),
      stillRegistered: () => serversTold('ready').filter((id) => !serversTold('remove').includes(id)),
    };
  };
}

/** It sends nothing, so there is no running it twice. */
async function readiness({ t, ref, proxy }) {
  // Before anything is applied, and for all that Nova says: the worker must never learn the simulator's addresses.
  const loopback = { 'lab-net': [{ addr: '127.0.0.1', 'OS-EXT-IPS:type': 'fixed' }] };
  proxy.on(
    { service: 'compute', method: 'GET' },
    editServers((server) => (server.addresses = loopback)),
  );
  const sshd = net.createServer((socket) => socket.destroy());
  const server = { networks: ['lab-net'], readiness: { tcpPort: await listen(sshd), timeout: '10m' } };
  const trap = async (reached) => {
    await once(sshd.close(), 'close');
    return { reached, release: () => sshd.listening || listen(sshd, server.readiness.tcpPort) };
  };
  return {
    server,
    as: 'ReadinessTimeout',
    hold: () => trap(() => t.until(ref, ({ step }) => step?.includes('TCP'))),
    fail() {
      server.readiness.timeout = '300ms';
      return trap(async () => {});
    },
  };
}

const inError = editServers((server) => {
  if (server.status !== 'DELETED')
    Object.assign(server, { status: 'ERROR', fault: { code: 500, message: 'Injected' } });
});
const VOLUME = { bootVolume: WITH_PARTS.bootVolume };
const VOLUME_READ = { service: 'volume', method: 'GET', path: /^\/volumes\/(?!detail)/ };
const STABLE_PORT = { networks: [{ network: 'lab-net', stable: true }] };
const NO_ADDRESS = neutronRefusal(409, 'IpAddressGenerationFailure', 'Injected');
const ENROLLED = { register: { ironic: { driver: 'fake-hardware' } } };
const ironic = (method, path, where?) => ({ service: 'baremetal', method, path, where });
const patching = (op) => ironic('PATCH', /^\/nodes\//, ({ body }) => body[0].op === op);
const REFUSED_BY_IRONIC = {
  server: ENROLLED,
  fail: fault.answer(400, { error_message: JSON.stringify({ faultstring: 'Injected' }) }),
  as: 'InvalidRequest',
};
/** Muster never repeats a create, but something on the way to the cloud may. */
const create = (match, fail, server?) =>
  request(match, { server, fail, as: 'QuotaExceeded', repeat: fault.forwardTwice() });

export const STEPS = {
  survey: request({ service: 'compute', path: '/servers/detail' }),
  resolve: request(
    { service: 'image', path: '/images' },
    { fail: fault.answer(200, { images: [] }), as: 'ImageNotFound' },
  ),
  volume: create(VOLUME_CREATE, refusal(413, 'overLimit', 'VolumeLimitExceeded: Injected'), VOLUME),
  fill: request(VOLUME_READ, {
    server: VOLUME,
    fail: fault.transform(({ volume }) => void (volume.status = volume.status === 'deleting' ? 'deleting' : 'error')),
    as: 'VolumeFailed',
  }),
  look: request({ service: 'compute', method: 'GET', path: '/servers', where: ({ query }) => !query.status }),
  create: create(SERVER_CREATE, refusal(403, 'forbidden', 'Quota exceeded for cores')),
  // A server that the poll's list leaves out is read by id.
  poll: request(BUILD_POLL, { failing: SERVER_READS, fail: inError, as: 'BuildFailed' }),
  address: create(ADDRESS_CREATE, neutronRefusal(409, 'OverQuota', 'Quota exceeded for floatingip'), WITH_PARTS),
  port: request(PORT_CREATE, {
    server: STABLE_PORT,
    fail: NO_ADDRESS,
    as: 'AddressFailed',
    repeat: fault.forwardTwice(),
  }),
  volumes: create(
    VOLUME_CREATE,
    refusal(413, 'overLimit', 'VolumeLimitExceeded: Injected'),
    dataVolume({ onDelete: 'delete' }),
  ),
  // The lab's addresses do not exist, and only the simulator's answers are rewritten.
  ...(!onLab && { readiness }),
  enroll: request(ironic('POST', '/nodes'), REFUSED_BY_IRONIC),
  associate: request(patching('add'), REFUSED_BY_IRONIC),
  manage: request(ironic('PUT', /\/states\/provision$/), REFUSED_BY_IRONIC),
  webhook: webhook('ready', 400),
};

export const UNDOS = {
  unhook: webhook('remove', 500),
  dissociate: request(patching('remove'), { server: ENROLLED }),
  unenroll: request(ironic('DELETE', /^\/nodes\//), { server: ENROLLED }),
  unaddress: request({ service: 'network', method: 'DELETE' }, { server: WITH_PARTS }),
  destroy: request(SERVER_DELETE),
  // Nova deletes a boot volume with its server, so this undo only makes sure.
  unvolume: (subject) =>
    request({ ...VOLUME_READ, where: () => subject.proxy.count(SERVER_DELETE) > 0 }, { server: VOLUME })(subject),
};
