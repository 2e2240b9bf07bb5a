import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import {
  assertUntouched,
  cloudIds,
  lease,
  release,
  serverIds,
  untilLeaseProblem,
  untilServers,
} from '../support/leases.js';
import { startMuster } from '../support/muster.js';
import { audits, deleteToNothing, LONG } from '../support/pools.js';
import { poolSpec, scalingPoolSpec } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';

describe('a lease', () => {
  it('outlives its ttl while its holder lives, and is lost at its expiry once the holder is killed', async () => {
    const t = await startMuster();
    await applyUntilReady(t, scalingPoolSpec('ci', { max: 1 }, {}, { reuse: true }));
    // The command ends once it is orphaned.
    const command = [
      process.execPath,
      '-e',
      'const { ppid } = process; console.log("working"); setInterval(() => { try { process.kill(ppid, 0) } catch { process.exit() } }, 200)',
    ];
    const holder = t.startCli(['run', '--pool', 'ci', '--name', 'job', '--ttl', '12s', '--', ...command]);
    await holder.printed(/working/);
    const held = await t.muster.get('lease/job');
    await eventually(() => Date.now() > Date.parse(held.expiresAt!));
    await assertUntouched(t, held);

    holder.child.kill('SIGKILL');
    const ended = await t.muster.wait('lease/job', { for: 'deleted', ...LONG });
    assert.equal(ended.ended, 'expired');
    // Whatever the holder left running goes with the machine, although the pool reuses others.
    await untilServers(t, 0);
    const [deleted] = t.cloud.proxy.requests({ method: 'DELETE' });
    assert.ok(deleted.receivedAt >= Date.parse(ended.expiresAt!));

    await assert.rejects(t.muster.renew('lease/job'), { code: 'Deleted', message: /^lease\/job expired at / });
    assert.equal((await t.muster.get('lease/job')).phase, 'Deleted');
    assert.equal(t.cloud.proxy.creates().length, 1);
  });

  it("that is released late or again touches nothing of the machine's next holder", async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('ci', 1, {}, { reuse: true }));
    const first = await lease(t, 'first', { pool: 'ci' });
    await release(t, first.ref);
    const second = await lease(t, 'second', { pool: 'ci' });
    assert.deepEqual(serverIds(second), serverIds(first));
    await release(t, first.ref, { discard: true });
    await audits(t, 2);
    await assertUntouched(t, second);

    // The same name again, on the same machine.
    await release(t, second.ref);
    const third = await lease(t, 'second', { pool: 'ci' });
    await t.muster.release(second.ref, { uid: second.uid, discard: true });
    await assert.rejects(t.muster.renew(second.ref, { uid: second.uid }), { code: 'Deleted' });
    await audits(t, 2);
    await assertUntouched(t, third);

    await release(t, third.ref, { discard: true });
    const fourth = await lease(t, 'fourth', { pool: 'ci' });
    assert.deepEqual(await cloudIds(t), serverIds(fourth));
    assert.notDeepEqual(serverIds(fourth), serverIds(first));
  });

  it('gets the members that it names, and waits for a member that another lease has', async () => {
    const t = await startMuster();
    await applyUntilReady(t, scalingPoolSpec('n', { max: 6 }));
    const [pair, single] = await Promise.all([
      lease(t, 'pair', { pool: 'n', member: ['n-5', 'n-2'] }),
      lease(t, 'single', { pool: 'n', member: 'n-3' }),
    ]);
    assert.deepEqual(
      [...pair.machines, ...single.machines].map(({ name }) => name),
      ['n-2', 'n-5', 'n-3'],
    );
    assert.deepEqual(await cloudIds(t), [...serverIds(pair), ...serverIds(single)].sort());

    await lease(t, 'next', { pool: 'n', member: 'n-3', detach: true });
    assert.match((await untilLeaseProblem(t, 'lease/next', 'MemberLeased')).problem.message, /held by lease\/single/);
    // It holds up no other lease.
    await lease(t, 'any', { pool: 'n' });
    await release(t, single.ref);
    const next = await lease(t, 'next', { pool: 'n', member: 'n-3' });
    assert.equal(next.machines[0].name, 'n-3');
    assert.notDeepEqual(serverIds(next), serverIds(single));
  });

  it("holds up its pool's delete, which refuses other leases, until --force ends it", async () => {
    const t = await startMuster();
    await applyUntilReady(t, poolSpec('ci', 3));
    const [one, two] = await Promise.all([lease(t, 'one', { pool: 'ci' }), lease(t, 'two', { pool: 'ci' })]);
    await lease(t, 'queued', { pool: 'ci', count: 2, detach: true });
    await t.muster.delete('pool/ci');
    await assert.rejects(t.muster.wait('lease/queued', LONG), { code: 'Refused', message: /is being deleted/ });
    await assert.rejects(lease(t, 'late', { pool: 'ci' }), { code: 'Refused', message: /is being deleted/ });
    await untilServers(t, 2);
    const { phase, problem } = await t.until('pool/ci', (status) => status.problem);
    assert.equal(phase, 'Deleting');
    assert.match(problem!.message, /^The delete waits for (lease\/(one|two)(, |\.)){2}$/);
    await assertUntouched(t, one);

    await release(t, one.ref);
    await untilServers(t, 1);
    await assertUntouched(t, two);
    await t.muster.delete('pool/ci', { force: true });
    assert.equal((await t.muster.wait(two.ref, { for: 'deleted', ...LONG })).ended, 'revoked');
    await deleteToNothing(t, 'pool/ci');
  });
});
