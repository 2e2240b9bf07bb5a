// Breaks every step and every undo of a server in every way. For a ledger that fails, see simulated/server-reservation.
import assert from 'node:assert/strict';
import pLimit from 'p-limit';
import { eventually } from '../support/eventually.js';
import { startMuster } from '../support/muster.js';
import { addProxiedEntry } from '../support/second-entry.js';
import { assertNothingRemains, readyServer, remove, serversNamed, untilProblem } from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';
import { describeRun } from '../support/temporal-runs.js';
import { NO_PROXY } from '../support/webhook.js';
import { STEPS, UNDOS } from './sweep-steps.js';

/** Most of a case is waiting, but all at once would swamp a small machine. */
const CASES_AT_ONCE = 8;

async function holdStep({ step, apply }) {
  const trap = await step.hold();
  await apply();
  await trap.reached();
  return trap;
}

/** In a replacement, as a server that is being deleted takes no apply and no pause. */
async function holdUndo({ t, ref, step, apply }) {
  await apply();
  await t.until(ref, 'Ready');
  const trap = await step.hold();
  await apply('between');
  await trap.reached();
  return trap;
}

const endedBy = (send) => async (subject) => {
  const { t, ref } = subject;
  const trap = await holdStep(subject);
  await send(t.temporal.workflow.getHandle(ref));
  await t.until(ref, ({ phase }) => phase.startsWith('Delet'));
  await trap.release();
};

const appliedIn = (hold) => async (subject) => {
  const trap = await hold(subject);
  await subject.apply('last');
  await trap.release();
  const { phase, problem } = await subject.t.until(subject.ref, ({ phase }) => ['Ready', 'Blocked'].includes(phase));
  assert.equal(phase, 'Ready', problem?.message);
  assert.equal((await readyServer(subject.t, subject.name)).metadata.revision, 'last');
  await subject.t.muster.delete(subject.ref);
};

const pausedIn = (hold) => async (subject) => {
  const { t, ref, name, proxy } = subject;
  const trap = await hold(subject);
  await t.muster.pause(ref);
  await t.until(ref, ({ paused }) => paused);
  const creates = () => proxy.count({ method: 'POST', path: /^\/(servers|volumes|ports|floatingips)$/ });
  const [createsBefore, serversBefore] = [creates(), proxy.creates().length];
  await trap.release();
  await eventually(async () => {
    const { pendingActivities, pendingWorkflowTask } = (await describeRun(t.temporal, ref)).raw;
    return pendingActivities!.length === 0 && !pendingWorkflowTask;
  });
  // A create's look at the cloud is part of the create, and a pause waits for that.
  assert.equal(creates(), createsBefore + (name.startsWith('look') ? 1 : 0), 'creates while paused');

  await t.muster.resume(ref);
  await readyServer(t, name);
  assert.equal(proxy.creates().length, hold === holdUndo ? serversBefore + 1 : 1);
  await t.muster.delete(ref);
};

async function twice({ t, ref, step, apply }) {
  const trap = await step.repeat();
  await apply();
  await t.until(ref, 'Ready');
  await t.muster.delete(ref);
  await trap.reached();
}

/** Each way of breaking leaves the server on its way out. */
const BREAK_STEP = {
  async fails(subject) {
    const { t, name, ref, step } = subject;
    const trap = await step.fail();
    await subject.apply();
    await trap.reached();
    await untilProblem(t, name, step.as, step.as === 'CloudUnavailable' ? 'Provisioning' : 'Failed');
    // Before any delete, so this is the rollback's doing.
    await assertNoneOf(subject);
    await trap.release();
    await t.muster.delete(ref);
  },
  twice,
  deleted: endedBy((workflow) => workflow.signal('delete')),
  cancelled: endedBy((workflow) => workflow.cancel()),
  applied: appliedIn(holdStep),
  paused: pausedIn(holdStep),
};

const BREAK_UNDO = {
  async fails({ t, name, ref, step, apply }) {
    const trap = await step.fail();
    await apply();
    await t.until(ref, 'Ready');
    await t.muster.delete(ref);
    await trap.reached();
    await untilProblem(t, name, step.as, 'Deleting');
    await trap.release();
  },
  twice,
  applied: appliedIn(holdUndo),
  paused: pausedIn(holdUndo),
};

async function assertNoneOf({ t, name, step }) {
  const parts = [...(await t.cloud.volumes()), ...(await t.cloud.floatingIps())];
  assert.deepEqual(await serversNamed(t, name), []);
  assert.deepEqual(
    parts.filter(({ description }) => description?.includes(name)),
    [],
  );
  assert.deepEqual(step.stillRegistered?.() ?? [], []);
  if (step.server.register?.ironic) {
    assert.equal((await t.cloud.request('admin', 'baremetal', 'GET', `/nodes/${name}`)).status, 404);
  }
}

/** Servers of one cloud entry share their lists, so each case gets an entry and a proxy of its own. */
async function newSubject(t, title, prepare) {
  const name = t.cloud.unique(title);
  const ref = `server/${name}`;
  const proxy = await addProxiedEntry(t.cloud, name);
  const step = await prepare({ t, ref, proxy });
  if (step.server.register?.ironic) {
    await t.cloud.editClouds((clouds) => (clouds[name].auth = { ...clouds.admin.auth, auth_url: proxy.authUrl }));
  }
  const apply = (revision?: string) => {
    const spec = serverSpec(name, { ...step.server, metadata: { revision: revision ?? 'first' } }, { maxAttempts: 1 });
    return t.muster.apply({ ...spec, cloud: name }, { replace: revision !== undefined });
  };
  return { t, name, ref, proxy, step, apply };
}

async function sweep(steps, ways) {
  // No audit, so that nothing but the undos can have cleaned up.
  const workerOptions = { auditInterval: '1h', maxCreates: CASES_AT_ONCE, env: NO_PROXY };
  const t = await startMuster({ processes: true, quota: { volumes: 50 }, workerOptions });
  const cases = [];
  for (const [stepName, prepare] of Object.entries(steps)) {
    for (const [way, run] of Object.entries(ways)) {
      const subject = await newSubject(t, `${stepName}-${way}`, prepare);
      if (run !== twice || subject.step.repeat) cases.push({ subject, run });
    }
  }

  const failures = [];
  const check = async ({ subject, run }) => {
    await run(subject);
    assert.equal((await t.until(subject.ref, 'Deleted')).kept, undefined);
    await assertNoneOf(subject);
  };
  await pLimit(CASES_AT_ONCE).map(cases, (each) =>
    check(each).catch((error) => failures.push(`${each.subject.name}: ${error.message}`)),
  );
  assert.deepEqual(failures, []);
  await assertNothingRemains(t);
}

describe('a server leaves nothing behind', () => {
  it('when it is broken at each step', () => sweep(STEPS, BREAK_STEP)).timeout('20m');

  it('when it is broken at each undo', () => sweep(UNDOS, BREAK_UNDO)).timeout('20m');

  // All servers of a project share its ledger, so this step cannot be held beside the others.
  it('when it is applied, paused and deleted while it waits for its reservation', async () => {
    const t = await startMuster({ quota: { instances: 0 } });
    const names = ['applied', 'paused', 'deleted'];
    await t.muster.apply(names.map((name) => serverSpec(name)));
    await Promise.all(names.map((name) => t.until(`server/${name}`, 'Waiting')));
    await t.muster.apply(serverSpec('applied', { userData: 'last', metadata: { revision: 'last' } }));
    await t.muster.pause('server/paused');
    await remove(t, 'deleted');

    await t.cloud.setQuota({ instances: 3 });
    assert.equal((await readyServer(t, 'applied')).metadata.revision, 'last');
    assert.equal(t.cloud.proxy.creates().length, 1);
    await t.muster.resume('server/paused');
    await readyServer(t, 'paused');
    await Promise.all([remove(t, 'applied'), remove(t, 'paused')]);
    await assertNothingRemains(t);
  });
});
