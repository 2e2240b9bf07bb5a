// What users of Temporal have met. Replay and continue-as-new have files of their own.
import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { editServers, SERVER_READS } from '../support/answers.js';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { deleteToNothing, SERVER_DELETE, SERVER_LIST } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, shareMuster } from '../support/suite.js';

describe('field cases: Temporal', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), { cloud: { target: 'simulator' } });
  const handle = (ref: string) => t.temporal.workflow.getHandle(ref);
  const events = async (ref: string) => (await handle(ref).fetchHistory()).events ?? [];

  it('SDK upgrade breaks replay', async () => {
    const { dependencies } = JSON.parse(await readFile(new URL('../../package.json', import.meta.url), 'utf8'));
    const temporal = Object.entries<string>(dependencies).filter(([name]) => name.startsWith('@temporalio/'));
    assert.ok(temporal.length > 0);
    for (const [name, version] of temporal) assert.match(version, /^\d+\.\d+\.\d+$/, `${name} is not pinned`);
  });

  it('history limit kills a polling loop', async () => {
    const { proxy } = t.cloud;
    proxy.on(
      SERVER_READS,
      editServers((server) => server.status === 'ACTIVE' && (server.status = 'BUILD')),
    );
    const polls = () => proxy.count({ ...SERVER_LIST, where: ({ query }) => 'changes-since' in query });
    await t.muster.apply(serverSpec('slow'));
    await eventually(() => polls() > 0);
    const [{ length }, before] = [await events('server/slow'), polls()];
    await eventually(() => polls() >= before + 3);
    assert.equal((await events('server/slow')).length, length);
    await deleteToNothing(t, 'server/slow');
  });

  it('cancelled activity keeps running', async () => {
    const create = t.cloud.proxy.on(SERVER_CREATE, fault.hold('before'));
    await t.muster.apply(serverSpec('landing'));
    await eventually(() => create.held === 1);
    await handle('server/landing').cancel();
    await t.until('server/landing', 'Deleting');

    create.release();
    await t.muster.wait('server/landing', { for: 'deleted' });
    assert.equal(t.cloud.proxy.creates().length, 1);
    await t.cloud.assertEmpty();
  });

  it('cleanup cancelled inside nonCancellable', async () => {
    const remove = t.cloud.proxy.on(SERVER_DELETE, fault.hold('before'));
    await t.muster.apply(serverSpec('undone', { flavor: 'unschedulable', bootVolume: { sizeGb: 1 } }));
    await eventually(() => remove.held === 1);
    await handle('server/undone').cancel();
    await t.until('server/undone', 'Deleting');

    remove.release();
    await t.muster.wait('server/undone', { for: 'deleted' });
    await t.cloud.assertEmpty();
    assert.deepEqual(await t.reserved(), {});
  });

  it('unawaited promise wedges the workflow', async () => {
    // The pool's order goes to a member that is no longer there, so that a signal fails among others that do not.
    await applyUntilReady(t, poolSpec('ci', 2));
    await t.muster.pause('pool/ci');
    await t.until('server/ci-0', ({ paused }) => paused);
    await handle('server/ci-0').terminate();
    await deleteToNothing(t, 'pool/ci');
    assert.deepEqual(
      (await events('pool/ci')).filter((event) => event.workflowTaskFailedEventAttributes?.failure?.stackTrace),
      [],
    );
  });

  it('secrets in history', async () => {
    await t.secrets.write('boot', '#!/bin/sh\necho planted-boot-token\n');
    await applyUntilReady(t, serverSpec('private', { userData: { secret: 'boot' } }));
    await deleteToNothing(t, 'server/private');
    const sent = (t.cloud.proxy.creates()[0]?.body as { server: { user_data: string } }).server.user_data;
    const written = await t.histories();
    assert.ok(written.includes('server/private'));
    for (const secret of [sent, 'planted-boot-token', ...t.cloud.secrets()]) assert.ok(!written.includes(secret));
  });
});
