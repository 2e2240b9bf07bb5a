// Breaks every step and every undo of a server in every way. For the ledger, see simulated/server-reservation.test.ts.
import assert from 'node:assert/strict';
import pLimit from 'p-limit';
import { editServers, SERVER_READS } from '../support/answers.js';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE, startFaultProxy } from '../support/fault-proxy.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import { startMuster } from '../support/muster.js';
import {
  assertNothingRemains,
  BUILD_POLL,
  SERVER_DELETE,
  serversNamed,
  untilProblem,
} from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';

/** Most of a case is waiting, but all at once would swamp a small machine. */
const CASES_AT_ONCE = 8;

const inError = editServers((server) => {
  if (server.status !== 'DELETED')
    Object.assign(server, { status: 'ERROR', fault: { code: 500, message: 'Injected' } });
});
const ironic = (method, path, where?) => ({ service: 'baremetal', method, path, where });
const patching = (op) => ironic('PATCH', /^\/nodes\//, ({ body }) => body[0].op === op);
const ironicRefusal = fault.answer(400, { error_message: JSON.stringify({ faultstring: 'Injected' }) });
const novaRefusal = fault.answer(403, { forbidden: { code: 403, message: 'Quota exceeded for cores' } });
/** The cloud does the work and the activity hears of a failure, so Temporal runs it again. */
const answerLost = fault.forwardThenAnswer(502);

/** Each step's request, and the fault that fails it, with the reason that this must show as. */
const STEPS = {
  survey: { request: { service: 'compute', path: '/servers/detail' }, fail: fault.answer(500), as: 'CloudUnavailable' },
  resolve: {
    request: { service: 'image', path: '/images' },
    fail: fault.answer(200, { images: [] }),
    as: 'ImageNotFound',
  },
  // Muster never repeats a create, but something on the way to Nova may.
  create: { request: SERVER_CREATE, fail: novaRefusal, as: 'QuotaExceeded', repeat: fault.forwardTwice() },
  // A server that the poll's list leaves out is read by id.
  poll: { request: BUILD_POLL, failing: SERVER_READS, fail: inError, as: 'BuildFailed' },
  enroll: { request: ironic('POST', '/nodes'), fail: ironicRefusal, as: 'InvalidRequest' },
  associate: { request: patching('add'), fail: ironicRefusal, as: 'InvalidRequest' },
  manage: { request: ironic('PUT', /\/states\/provision$/), fail: ironicRefusal, as: 'InvalidRequest' },
};

const UNDOS = {
  dissociate: { request: patching('remove') },
  unenroll: { request: ironic('DELETE', /^\/nodes\//) },
  destroy: { request: SERVER_DELETE },
};

const cancelBy =
  (send) =>
  async (subject, { request }) => {
    const { t, proxy, ref } = subject;
    const rule = proxy.on(request, fault.hold('after'), { times: 1 });
    await subject.apply();
    await eventually(() => rule.held === 1);
    await send(t.temporal.workflow.getHandle(ref));
    await t.until(ref, ({ phase }) => phase.startsWith('Delet'));
    rule.release();
    return rule;
  };

/** Each way of breaking gives the rule that it relied on, and leaves the server on its way out. */
const BREAK_STEP = {
  async fails(subject, step) {
    const { t, proxy, name, ref } = subject;
    const rule = proxy.on(step.failing ?? step.request, step.fail);
    await subject.apply();
    await untilProblem(t, name, step.as, step.as === 'CloudUnavailable' ? 'Provisioning' : 'Failed');
    // Before any delete, so this is the rollback's doing.
    await assertNoneOf(subject);
    rule.remove();
    await t.muster.delete(ref);
    return rule;
  },
  async twice({ t, proxy, ref, apply }, { request, repeat = answerLost }) {
    const rule = proxy.on(request, repeat, { times: 1 });
    await apply();
    await t.until(ref, 'Ready');
    await t.muster.delete(ref);
    return rule;
  },
  deleted: cancelBy((workflow) => workflow.signal('delete')),
  cancelled: cancelBy((workflow) => workflow.cancel()),
};

const BREAK_UNDO = {
  async fails({ t, proxy, name, ref, apply }, { request }) {
    const rule = proxy.on(request, fault.answer(500));
    await apply();
    await t.until(ref, 'Ready');
    await t.muster.delete(ref);
    await untilProblem(t, name, 'CloudUnavailable', 'Deleting');
    rule.remove();
    return rule;
  },
  twice: BREAK_STEP.twice,
};

async function assertNoneOf({ t, name, registers }) {
  assert.deepEqual(await serversNamed(t, name), []);
  if (registers) assert.equal((await t.cloud.request('admin', 'baremetal', 'GET', `/nodes/${name}`)).status, 404);
}

/** Servers of one cloud entry share their lists, so each case gets an entry and a proxy of its own. */
async function newSubject(t, title, { request }) {
  const name = t.cloud.unique(title);
  const registers = request.service === 'baremetal';
  const proxy = closeAfterTest(await startFaultProxy({ authUrl: t.cloud.proxy.authUrl }));
  await t.cloud.editClouds((clouds) => {
    const entry = registers ? clouds.admin : clouds.test;
    clouds[name] = { ...entry, auth: { ...entry.auth, auth_url: proxy.authUrl } };
  });
  const server = registers ? { register: { ironic: { driver: 'fake-hardware' } } } : {};
  const apply = () => t.muster.apply({ ...serverSpec(name, server, { maxAttempts: 1 }), cloud: name });
  return { t, name, ref: `server/${name}`, registers, proxy, apply };
}

describe('a server that is broken at each step and undo', () => {
  it('leaves nothing behind', async () => {
    // No audit, so that nothing but the undos can have cleaned up.
    const t = await startMuster({ processes: true, workerOptions: { auditInterval: '1h' } });
    const cases = [];
    for (const [steps, ways] of [
      [STEPS, BREAK_STEP],
      [UNDOS, BREAK_UNDO],
    ]) {
      for (const [stepName, step] of Object.entries(steps)) {
        for (const [way, run] of Object.entries(ways)) {
          cases.push({ subject: await newSubject(t, `${stepName}-${way}`, step), step, run });
        }
      }
    }

    const failures = [];
    const check = async ({ subject, step, run }) => {
      const rule = await run(subject, step);
      const { kept } = await t.until(subject.ref, 'Deleted');
      assert.ok(rule.hits > 0, 'the step was never hit');
      assert.equal(kept, undefined);
      await assertNoneOf(subject);
    };
    await pLimit(CASES_AT_ONCE).map(cases, (each) =>
      check(each).catch((error) => failures.push(`${each.subject.name}: ${error.message}`)),
    );
    assert.deepEqual(failures, []);
    await assertNothingRemains(t);
  }).timeout('10m');
});
