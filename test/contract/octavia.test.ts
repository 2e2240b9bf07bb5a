import assert from 'node:assert/strict';
import { Session } from '../support/cloud-session.js';
import { addBalancer, setMemberQuota, withReader, type Member, type TestBalancer } from '../support/load-balancer.js';
import { assertHas, assertStatus, assertText, client, cloud, contract, UNKNOWN_ID } from './contract.js';

const octavia = client('load-balancer');
const POLICY = 'Policy does not allow this request to be performed.';

function assertRefusal(answer: { status: number; body: unknown }, status: number, text: string | RegExp) {
  assertStatus(answer, status);
  assertHas(answer.body, { faultcode: 'Client', debuginfo: null });
  assertText((answer.body as { faultstring: string }).faultstring, text);
}

// The tests build on each other, as each change takes the lab a second or more.
contract('Octavia', () => {
  let balancer: TestBalancer;
  let first: Member;
  const post = (address: string, fields: object = {}, poolId?: string) =>
    octavia(`POST ${balancer.membersPath(poolId)}`, { member: { address, protocol_port: 80, ...fields } });
  const immutable = (what: string) => `${what} is immutable and cannot be updated.`;

  before(async function () {
    if (!(await cloud.session('test').offers('load-balancer'))) this.skip();
    balancer = await addBalancer(cloud, ['web', 'api']);
  });

  it('gives a balancer a port on its subnet, and finds its pools by name or id', async () => {
    const { loadbalancer } = (await octavia(`GET ${balancer.path}`)).body;
    const [port] = await cloud.session('test').list('network', `/ports?device_id=lb-${balancer.id}`, 'ports');
    assertHas(port, {
      id: loadbalancer.vip_port_id,
      network_id: loadbalancer.vip_network_id,
      device_owner: 'Octavia',
      fixed_ips: [{ subnet_id: balancer.subnetId, ip_address: loadbalancer.vip_address }],
    });
    assertText(loadbalancer.updated_at, /^[\d-]+T[\d:]+$/);
    for (const filter of ['name=web', `id=${balancer.poolIds[0]}`]) {
      const path = `/lbaas/pools?${filter}&project_id=${cloud.projectId}`;
      const [pool, ...others] = await cloud.session('test').list('load-balancer', path, 'pools');
      assertHas(pool, {
        name: 'web',
        provisioning_status: 'ACTIVE',
        loadbalancers: [{ id: balancer.id }],
        members: [],
      });
      assert.deepEqual(others, []);
    }
  });

  it('locks the whole balancer for a change, and tells of a duplicate only afterwards', async () => {
    await balancer.setTags('lab_delay=4');
    await balancer.until('ACTIVE');
    const made = await post('10.42.9.1', { subnet_id: balancer.subnetId, tags: ['ours'] });
    const [again, elsewhere, status] = await Promise.all([
      post('10.42.9.1'),
      post('10.42.9.1', {}, balancer.poolIds[1]),
      balancer.status(),
    ]);
    assertStatus(made, 201);
    assertHas(made.body.member, { provisioning_status: 'PENDING_CREATE', operating_status: 'NO_MONITOR', weight: 1 });
    assertRefusal(again, 409, immutable(`Pool ${balancer.poolIds[0]}`));
    assertRefusal(elsewhere, 409, immutable(`Load Balancer ${balancer.id}`));
    assert.equal(status, 'PENDING_UPDATE');

    await balancer.setTags();
    await balancer.until('ACTIVE');
    [first] = await balancer.members();
    assertHas(first, { provisioning_status: 'ACTIVE', tags: ['ours'] });
    assertRefusal(await post('10.42.9.1'), 409, /^Another member on this pool is already using ip 10.42.9.1 on/);
  });

  it('shows a new weight at once, leaves only the member in ERROR if it fails, and mends it by an update', async () => {
    const path = `${balancer.membersPath()}/${first.id}`;
    const { body } = await octavia(`PUT ${path}`, { member: { weight: 0, tags: ['lab_fail'] } });
    assertHas(body.member, { provisioning_status: 'PENDING_UPDATE', weight: 0 });
    await balancer.until('ACTIVE');
    assertHas((await octavia(`GET ${path}`)).body.member, { provisioning_status: 'ERROR', weight: 0 });
    await balancer.updateMember(first.id, { weight: 2, tags: ['ours'] });
    await balancer.until('ACTIVE');
    assertHas((await octavia(`GET ${path}`)).body.member, { provisioning_status: 'ACTIVE', weight: 2, tags: ['ours'] });
  });

  it('filters by tag regardless of case, and drops the filter from the link to the next page', async () => {
    await balancer.addMember('10.42.9.2', 80);
    type Page = { members: Member[]; members_links: { rel: string; href: string }[] };
    const get = async (query: string) => (await octavia<Page>(`GET ${balancer.membersPath()}?${query}`)).body;
    for (const query of ['tags=OURS', 'address=10.42.9.1']) {
      assert.deepEqual(
        (await get(query)).members.map(({ id }) => id),
        [first.id],
      );
    }
    const next = (await get('tags=ours&limit=1')).members_links.find(({ rel }) => rel === 'next')!;
    assert.equal(new URL(next.href).search, `?limit=1&marker=${first.id}`);
  });

  it("takes a member's operating status from the balancer's reports", async () => {
    await cloud.reportMembers(balancer.id, { '10.42.9.1': 'UP', '10.42.9.2': 'DOWN' });
    const seen = (await balancer.members()).map(({ address, operating_status }) => `${address} ${operating_status}`);
    assert.deepEqual(seen.sort(), ['10.42.9.1 ONLINE', '10.42.9.2 ERROR']);
  });

  it('answers 403 over quota, to another project, and to a user without its role', async () => {
    await setMemberQuota(cloud, 2);
    assertRefusal(await post('10.42.9.1'), 403, 'Quota has been met for resources: Member');
    await setMemberQuota(cloud, -1);
    assertRefusal(await client('load-balancer', 'other')(`GET ${balancer.membersPath()}`), 403, POLICY);
    await withReader(cloud, async (login) => {
      const reader = new Session(cloud.proxy.authUrl, { ...cloud.session('test').account, ...login });
      assertRefusal(await reader.request('load-balancer', 'GET', '/lbaas/pools'), 403, POLICY);
    });
  });

  it('has one answer for a missing member or pool, and another for what is below a missing pool', async () => {
    const path = `${balancer.membersPath()}/${first.id}`;
    assertStatus(await octavia(`DELETE ${path}`), 204);
    await balancer.until('ACTIVE');
    assertRefusal(await octavia(`DELETE ${path}`), 404, `Member ${first.id} not found.`);
    assertRefusal(await octavia(`GET /lbaas/pools/${UNKNOWN_ID}`), 404, `Pool ${UNKNOWN_ID} not found.`);
    const below = await octavia(`GET ${balancer.membersPath(UNKNOWN_ID)}`);
    assertStatus(below, 404);
    assert.deepEqual(below.body, { code: 404, title: 'Bad Request', description: `Pool ${UNKNOWN_ID} not found.` });
  });

  it('refuses writes to a balancer in ERROR as if it were busy, and keeps one with children from a plain delete', async () => {
    await balancer.setTags('lab_fail=update');
    await balancer.until('ERROR');
    assertRefusal(await post('10.42.9.3'), 409, immutable(`Load Balancer ${balancer.id}`));
    assertRefusal(await octavia(`DELETE ${balancer.path}`), 400, /it has children/);
  });
});
