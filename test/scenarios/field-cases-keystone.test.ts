// What users of other provisioners have met with credentials, tokens and catalogs.
import assert from 'node:assert/strict';
import { fault, LOGIN } from '../support/fault-proxy.js';
import type { TestMuster } from '../support/muster.js';
import { deleteToNothing, SERVER_DELETE, serverNames } from '../support/pools.js';
import { serverSpec } from '../support/specs.js';
import { applyUntilReady, AUDITED, reasonsMet, shareMuster, untilProblem } from '../support/suite.js';

interface Login {
  token: { expires_at: string; catalog: { type: string; endpoints: { url: string }[] }[] };
}

const UNAUTHORIZED = fault.answer(401, { error: { code: 401, title: 'Unauthorized', message: 'Log in again.' } });

describe('field cases: Keystone', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), AUDITED);

  /** On a clouds.yaml entry of its own name, which therefore logs in and discovers anew. */
  async function specOnNewEntry(name: string, server = {}) {
    await t.cloud.editClouds((clouds) => (clouds[name] = clouds.test));
    return { ...serverSpec(name, server), cloud: name };
  }

  it('valid credentials for the wrong cloud or region', async () => {
    await applyUntilReady(t, await specOnNewEntry('moved'));
    t.cloud.proxy.resetLog();
    const putBack = await t.cloud.editClouds((clouds) => (clouds.moved = clouds.other));
    await t.muster.delete('server/moved');
    const { phase, problem } = await untilProblem(t, 'server/moved', 'ScopeChanged');
    assert.deepEqual([phase, await serverNames(t), t.cloud.proxy.writes()], ['Blocked', ['moved'], []]);
    assert.ok(problem.message.includes(t.cloud.projectId));

    await putBack();
    await t.until('server/moved', 'Deleted');
    await t.cloud.assertEmpty();
  });

  it('Keystone answers 404 for a deleted credential', async () => {
    const { serverId } = await applyUntilReady(t, { ...serverSpec('revoked'), cloud: 'test-appcred' });
    const { users, applicationCredential } = t.cloud.accounts;
    const path = `/users/${users.test.id}/application_credentials/${applicationCredential.id}`;
    await users.test.session.remove('identity', path);
    // Nova would go on trusting the token in its cache for minutes.
    t.cloud.proxy.on({ service: 'compute' }, UNAUTHORIZED, { times: 1 });
    assert.equal((await untilProblem(t, 'server/revoked', 'AuthFailed')).phase, 'Blocked');
    assert.ok(t.cloud.proxy.requests(LOGIN).some(({ upstreamStatus }) => upstreamStatus === 404));

    await t.cloud.editClouds((clouds) => (clouds['test-appcred'] = clouds.test));
    assert.equal((await t.until('server/revoked', 'Ready')).serverId, serverId);
    assert.deepEqual([...new Set(await reasonsMet(t, 'server/revoked'))], ['AuthFailed']);
    await deleteToNothing(t, 'server/revoked');
  });

  it('a corrected password is picked up without a restart', async () => {
    const spec = await specOnNewEntry('mistyped');
    const putBack = await t.cloud.editClouds((clouds) => (clouds.mistyped!.auth.password = 'not-the-password'));
    await t.muster.apply(spec);
    assert.equal((await untilProblem(t, 'server/mistyped', 'AuthFailed')).phase, 'Blocked');
    await putBack();
    await t.until('server/mistyped', 'Ready');
    assert.deepEqual(await serverNames(t), ['mistyped']);
    await deleteToNothing(t, 'server/mistyped');
  });

  it('token expiry, outside and inside the cloud', async () => {
    const { proxy } = t.cloud;
    const nearlyOver = fault.transform<Login>(({ token }) => {
      token.expires_at = new Date(Date.now() + 1).toISOString();
    });
    proxy.on(LOGIN, nearlyOver, { times: 1 });
    await applyUntilReady(t, await specOnNewEntry('expiring'));
    const [expired] = [...proxy.tokens].slice(-proxy.count(LOGIN));
    assert.ok(proxy.count(LOGIN) > 1);
    assert.notEqual(proxy.creates()[0]?.headers['x-auth-token'], expired);

    proxy.resetLog();
    proxy.on(SERVER_DELETE, UNAUTHORIZED, { times: 1 });
    await deleteToNothing(t, 'server/expiring');
    const statuses = proxy.requests(SERVER_DELETE).map(({ status }) => status);
    assert.deepEqual([statuses, proxy.count(LOGIN)], [[401, 204], 1]);
    assert.deepEqual(await reasonsMet(t, 'server/expiring'), []);
  });

  it('catalog and discovery oddities', async () => {
    const { proxy } = t.cloud;
    const odd = fault.transform<Login>(({ token }) => {
      for (const service of token.catalog) {
        if (service.type === 'volumev3') service.type = 'block-storage';
        if (service.type === 'image') for (const endpoint of service.endpoints) endpoint.url += '/v2/';
      }
    });
    proxy.on(LOGIN, odd);
    proxy.on(({ service, headers }) => service !== 'identity' && !headers['x-auth-token'], UNAUTHORIZED);
    const welcome = proxy.on(
      ({ service, path }) => path === '/' && (service === 'image' || service === 'volume'),
      fault.answer(200, '<html><h1>It works!</h1></html>'),
    );
    const { volumeId } = await applyUntilReady(t, await specOnNewEntry('odd', { bootVolume: { sizeGb: 1 } }));
    assert.deepEqual([(await t.cloud.volumes())[0]?.id, await reasonsMet(t, 'server/odd')], [volumeId, []]);
    assert.ok(welcome.hits >= 2);
    await deleteToNothing(t, 'server/odd');
  });
});
