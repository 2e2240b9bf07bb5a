import assert from 'node:assert/strict';
import type { Status } from '../../model/status.js';
import { eventually } from '../support/eventually.js';
import { fault, LOGIN } from '../support/fault-proxy.js';
import {
  addBalancer,
  behind,
  isInService,
  MEMBER_WRITE,
  serverIdOf,
  setMemberQuota,
  withReader,
} from '../support/load-balancer.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { provision, readyServer, remove } from '../support/server-checks.js';
import { serverSpec } from '../support/specs.js';

const WEB = serverSpec('web', behind('http'));
const MEMBER_CREATE = { service: 'load-balancer', method: 'POST' } as const;
const BALANCER_READ = { service: 'load-balancer', method: 'GET', path: /^\/lbaas\/loadbalancers\// } as const;

async function untilShown(t: TestMuster, reason: string, message: RegExp) {
  const isShown = ({ problem }: Status) => problem?.reason === reason && message.test(problem.message);
  return (await t.until('server/web', isShown)).problem!;
}

/** Applies the spec, and holds Muster's create of the member until `meanwhile` is done. */
async function beforeMemberCreate(t: TestMuster, meanwhile: (address: string) => Promise<unknown>) {
  const hold = t.cloud.proxy.on(MEMBER_CREATE, fault.hold('before'), { times: 1 });
  await t.muster.apply(WEB);
  await eventually(() => hold.held === 1);
  await meanwhile((await t.cloud.servers())[0].addresses['lab-net'][0].addr);
  hold.release();
}

async function assertReadyWithFirstServer(t: TestMuster) {
  await t.muster.retry('server/web');
  const server = await readyServer(t, 'web');
  assert.equal(t.cloud.proxy.creates().length, 1);
  return server;
}

describe('a load balancer in trouble', () => {
  it('is named by plan, and no server is made: unknown, ambiguous, forbidden, absent or in ERROR', async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http', 'twin', 'twin']);
    const assertRefused = async (pool: string, cloud: string, reason: string, words: RegExp) => {
      const { ok, items } = await t.muster.plan({ ...serverSpec('web', behind(pool)), cloud });
      assert.deepEqual([ok, items[0].problem?.reason], [false, reason]);
      assert.match(`${items[0].problem?.message} ${items[0].problem?.remedy}`, words);
    };
    assert.ok((await t.muster.plan(WEB)).ok);
    await assertRefused('htpp', 'test', 'LoadBalancerNotFound', /no Octavia pool htpp/);
    await assertRefused(balancer.poolIds[0], 'other', 'LoadBalancerNotFound', /no Octavia pool/);
    await assertRefused('twin', 'test', 'AmbiguousName', new RegExp(balancer.poolIds[2]));
    await withReader(t.cloud, async (login) => {
      await t.cloud.editClouds(
        (clouds) => (clouds.reader = { ...clouds.test, auth: { ...clouds.test.auth, ...login } }),
      );
      await assertRefused('http', 'reader', 'Forbidden', /may not read.*load-balancer_member/);
    });
    await t.cloud.editClouds((clouds) => (clouds.plain = clouds.test));
    const withoutOctavia = fault.transform<{ token: { catalog: { type: string }[] } }>(({ token }) => {
      token.catalog = token.catalog.filter(({ type }) => type !== 'load-balancer');
    });
    t.cloud.proxy.on(LOGIN, withoutOctavia, { times: 1 });
    await assertRefused('http', 'plain', 'CloudNotConfigured', /no load-balancer service/);

    await balancer.setTags('lab_fail=update');
    await balancer.until('ERROR');
    await assertRefused('http', 'test', 'LoadBalancerFailed', /front.* is in ERROR/);
    await t.muster.apply(WEB);
    await untilShown(t, 'LoadBalancerFailed', /is in ERROR/);
    assert.deepEqual(t.cloud.proxy.writes(), []);
  });

  it('is not taken for busy when it goes into ERROR just before the write', async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http']);
    await beforeMemberCreate(t, async () => {
      await balancer.setTags('lab_fail=update');
      await balancer.until('ERROR');
    });
    await untilShown(t, 'LoadBalancerFailed', /is in ERROR/);
    assert.deepEqual(
      t.cloud.proxy.requests(MEMBER_WRITE).map(({ status }) => status),
      [409],
    );
    // It has no member, so nothing holds the delete up.
    assert.deepEqual((await remove(t, 'web')).kept ?? [], []);
  });

  it('is waited for when a rival takes its lock just before the write', async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http']);
    await beforeMemberCreate(t, () => balancer.setTags('lab_delay=3'));
    assert.deepEqual((await t.until('server/web', 'Ready')).failures, {});
    assert.deepEqual(
      t.cloud.proxy.requests(MEMBER_WRITE).map(({ status }) => status),
      [409, 201],
    );
  });

  it("keeps a stranger's member at the server's address and port, which is reported", async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http']);
    await beforeMemberCreate(t, (address) => balancer.addMember(address, 8080));
    const before = await balancer.members();
    const { remedy } = await untilShown(t, 'RegistrationFailed', /already has a member at/);
    assert.match(remedy, new RegExp(before[0].id));
    await remove(t, 'web');
    assert.deepEqual(await balancer.members(), before);
  });

  it('shows a full quota, a stuck balancer and an unexplained refusal, and then takes the same server', async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http']);
    await setMemberQuota(t.cloud, 0);
    await t.muster.apply(WEB);
    await untilShown(t, 'QuotaExceeded', /Octavia members/);

    const longAgo = { provisioning_status: 'PENDING_UPDATE', updated_at: '2020-01-01T00:00:00' };
    const stuck = t.cloud.proxy.on(
      BALANCER_READ,
      fault.transform<{ loadbalancer: object }>(({ loadbalancer }) => void Object.assign(loadbalancer, longAgo)),
    );
    await t.muster.retry('server/web');
    assert.match((await untilShown(t, 'RegistryWaiting', /stuck in PENDING_UPDATE/)).remedy, new RegExp(balancer.id));

    const faultstring = `Pool ${balancer.poolIds[0]} is immutable and cannot be updated.`;
    const refusal = t.cloud.proxy.on(MEMBER_CREATE, fault.answer(409, { faultcode: 'Client', faultstring }));
    stuck.remove();
    assert.equal((await untilShown(t, 'RegistrationFailed', /refused a change/)).fault, faultstring);

    await setMemberQuota(t.cloud, -1);
    refusal.remove();
    const { id } = await assertReadyWithFirstServer(t);
    assert.deepEqual((await balancer.members()).map(serverIdOf), [id]);
  });

  it('shows a member in ERROR, and mends it once Octavia can', async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http']);
    await provision(t, WEB);
    const [{ id, tags }] = await balancer.members();
    await balancer.updateMember(id, { tags: [...tags, 'lab_fail'] });
    await untilShown(t, 'RegistryWaiting', /the member is in ERROR/);

    // Muster's next try goes out without the tag that makes it fail.
    const withoutTag = fault.transform<{ members: { tags: string[] }[] }>(({ members }) => {
      for (const member of members) member.tags = member.tags.filter((tag) => tag !== 'lab_fail');
    });
    t.cloud.proxy.on({ service: 'load-balancer', method: 'GET', path: /\/members$/ }, withoutTag);
    await eventually(async () => (await balancer.members()).some((member) => member.id === id && isInService(member)));
    await readyServer(t, 'web');
    assert.equal(t.cloud.proxy.creates().length, 1);
  });

  it('holds a delete up while it is in ERROR, but only until drainTimeout', async () => {
    const t = await startMuster();
    const balancer = await addBalancer(t.cloud, ['http']);
    const { id } = await provision(t, { ...WEB, policy: { ...WEB.policy, drainTimeout: '5s' } });
    await balancer.setTags('lab_fail=update');
    await balancer.until('ERROR');
    await t.muster.delete('server/web');
    await untilShown(t, 'LoadBalancerFailed', /is in ERROR/);
    const { kept } = await t.until('server/web', 'Deleted');
    assert.deepEqual(
      kept?.map((leftover) => [leftover.kind, leftover.id]),
      [['loadBalancer', id]],
    );
    assert.match(kept[0].note!, /drainTimeout.*is in ERROR/);
    assert.deepEqual([await t.cloud.servers(), (await balancer.members()).map(serverIdOf)], [[], [id]]);
  });

  it('is left for another while it is in ERROR, and then keeps no member from leaving that other', async () => {
    const t = await startMuster();
    const [broken, sound] = [await addBalancer(t.cloud, ['http']), await addBalancer(t.cloud, ['next'])];
    const { id } = await provision(t, WEB);
    await broken.setTags('lab_fail=update');
    await broken.until('ERROR');
    assert.equal((await provision(t, serverSpec('web', behind('next'), { drainTimeout: '2s' }))).id, id);
    assert.deepEqual((await sound.members()).map(serverIdOf), [id]);

    await t.muster.delete('server/web');
    const { kept } = await t.until('server/web', 'Deleted');
    assert.match(kept![0].note!, /which has pool http, is in ERROR/);
    assert.deepEqual([await sound.members(), (await broken.members()).map(serverIdOf)], [[], [id]]);
  });

  it('costs no server when it is deleted, and its successor gets the member', async () => {
    const t = await startMuster();
    const first = await addBalancer(t.cloud, ['http']);
    const { id } = await provision(t, WEB);
    await first.delete();
    await untilShown(t, 'LoadBalancerNotFound', /no Octavia pool http/);
    const second = await addBalancer(t.cloud, ['http']);
    await assertReadyWithFirstServer(t);
    assert.deepEqual((await second.members()).map(serverIdOf), [id]);
  });
});
