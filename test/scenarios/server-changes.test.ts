import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault, SERVER_CREATE } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import { provision, readyServer, serversNamed, untilProblem } from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';

const outcomeOf = async (t, spec, consent) => (await t.muster.apply(spec, consent))[0].outcome;

describe('a second apply of a server', () => {
  it('changes nothing, changes in place, is refused, or replaces it with consent', async () => {
    const t = await startMuster({ quota: { cores: 2 } });
    const { proxy } = t.cloud;
    const first = await provision(t, serverSpec('web'));
    proxy.resetLog();

    assert.equal(await outcomeOf(t, serverSpec('web')), 'unchanged');
    assert.equal(await outcomeOf(t, serverSpec('web'), { replace: true }), 'unchanged');
    assert.equal(await outcomeOf(t, serverSpec('web', {}, { maxAttempts: 9 })), 'updated');
    const bigger = serverSpec('web', { flavor: 'small' });
    await assert.rejects(t.muster.apply(bigger), { code: 'Refused', message: /--replace/ });
    const moved = { ...serverSpec('web'), cloud: 'other' };
    await assert.rejects(t.muster.apply(moved, { replace: true }), { code: 'Refused', message: /never changes/ });

    await t.muster.apply(serverSpec('web', { image: 'missing' }), { replace: true });
    await t.until('server/web', ({ phase, failures }) => phase === 'Degraded' && failures.ImageNotFound >= 2);
    assert.equal((await provision(t, serverSpec('web'))).id, first.id);
    await assert.rejects(t.muster.apply(bigger), { code: 'Refused' }, 'the consent has outlived its spec');
    assert.deepEqual(proxy.writes(), []);

    // It needs the whole quota, so the old server has to be gone first.
    await t.muster.apply(bigger, { replace: true });
    const { serverId } = await t.muster.wait('server/web');
    assert.notEqual(serverId, first.id);
    assert.equal((await readyServer(t, 'web')).flavor.original_name, 'small');
    assert.equal(proxy.creates().length, 1);
  });

  it('needs no consent before the first Ready, and cuts a backoff or a build short', async () => {
    const t = await startMuster();
    const patient = { backoff: { initial: '1h' } };
    await t.muster.apply(serverSpec('web', { image: 'missing' }, patient));
    await untilProblem(t, 'web', 'ImageNotFound', 'Backoff');

    const create = t.cloud.proxy.on(SERVER_CREATE, fault.hold('after'), { times: 1 });
    await t.muster.apply(serverSpec('web', {}, patient));
    await eventually(() => create.held === 1);
    const [outdated] = await serversNamed(t, 'web');
    await t.muster.apply(serverSpec('web', { flavor: 'small' }, patient));
    create.release();

    const server = await readyServer(t, 'web');
    assert.notEqual(server.id, outdated.id);
    assert.equal(server.flavor.original_name, 'small');
    assert.deepEqual(await t.reserved(), {});
  });
});
