import assert from 'node:assert/strict';
import type { Server } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import {
  assertFault,
  assertHas,
  assertStatus,
  client,
  cloud,
  contract,
  postServer,
  serverOnce,
  UNKNOWN_ID,
} from './contract.js';

type List = { servers: Server[]; servers_links?: { rel: string; href: string }[] };

const nova = client('compute');
const list = async (query: string, headers?: Record<string, string>) =>
  (await nova<List>(`GET /servers/detail?${query}`, undefined, headers)).body;
const names = ({ servers }: List) => servers.map(({ name }) => name).sort();
const act = (id: string, action: string) => nova(`POST /servers/${id}/action`, { [action]: null });

contract('Nova, finding and changing servers', () => {
  let one: Server;
  let ten: Server;
  before(async () => {
    [one, ten] = await Promise.all([
      cloud.createServer('web-1', { tags: ['a', 'b'], metadata: { role: 'web' } }),
      cloud.createServer('web-10', { tags: ['b'] }),
    ]);
  });

  it('reads `name` as an unanchored regex that ignores case', async () => {
    assert.deepEqual(names(await list('name=web-1')), ['web-1', 'web-10']);
    assert.deepEqual(names(await list(`name=${encodeURIComponent('^WEB-1$')}`)), ['web-1']);
    assertStatus(await nova('GET /servers?name=web('), 400);
  });

  it('filters by tags, and silently drops filters that it does not allow', async () => {
    assert.deepEqual(names(await list('tags=a,b')), ['web-1']);
    assert.deepEqual(names(await list('name=web&tags-any=a,b')), ['web-1', 'web-10']);
    const oldest = { 'openstack-api-version': 'compute 2.1' };
    assert.deepEqual(names(await list('name=web&tags=a', oldest)), ['web-1', 'web-10']);
    assert.deepEqual(names(await list(`name=web&metadata=${encodeURIComponent('{"role":"web"}')}`)), [
      'web-1',
      'web-10',
    ]);
  });

  it('links a next page whenever a page is full', async () => {
    const full = await list('name=web&limit=2');
    const next = new URL(full.servers_links![0].href).searchParams;
    assert.equal(next.get('marker'), full.servers[1].id);
    assert.deepEqual(await list(next.toString()), { servers: [] });
    assertFault(await nova(`GET /servers?marker=${UNKNOWN_ID}`), 400, `marker [${UNKNOWN_ID}] not found`);
  });

  it("treats another project's server as missing", async () => {
    for (const method of ['GET', 'DELETE']) {
      const reply = await client('compute', 'other')(`${method} /servers/${one.id}`);
      assertFault(reply, 404, `Instance ${one.id} could not be found.`);
    }
  });

  it('dates its lists, and answers an unknown path without `itemNotFound`', async () => {
    assert.ok(Date.parse((await nova('GET /servers')).headers.date!) >= Date.parse(String(one.created)));
    assertHas((await nova('GET /nothing')).body, { code: '404 Not Found', itemNotFound: undefined });
  });

  it('merges metadata and removes it by key', async () => {
    const path = `/servers/${one.id}/metadata`;
    assertHas((await nova(`POST ${path}`, { metadata: { 'a:b': 'c' } })).body, {
      metadata: { role: 'web', 'a:b': 'c' },
    });
    assertStatus(await nova(`DELETE ${path}/a%3Ab`), 204);
    assertFault(await nova(`DELETE ${path}/a%3Ab`), 404, 'Metadata item was not found');
  });

  it('refuses to delete or relabel a locked server', async () => {
    assertStatus(await act(one.id, 'lock'), 202);
    assertHas(await cloud.server(one.id), { locked: true });
    assertFault(await nova(`DELETE /servers/${one.id}`), 409, `Instance ${one.id} is locked`);
    assertFault(await nova(`POST /servers/${one.id}/metadata`, { metadata: {} }), 409, `Instance ${one.id} is locked`);
    assertStatus(await act(one.id, 'unlock'), 202);
  });

  it('stops and starts a server', async () => {
    assertFault(await act(ten.id, 'os-start'), 409, `Cannot 'start' instance ${ten.id} while it is in vm_state active`);
    assertStatus(await act(ten.id, 'os-stop'), 202);
    await serverOnce(ten.id, ({ status }) => status === 'SHUTOFF');
    assertStatus(await act(ten.id, 'os-start'), 202);
    await serverOnce(ten.id, ({ status }) => status === 'ACTIVE');
  });

  it('shows no fault after a reset to error', async () => {
    await cloud.setServerState(ten.id, 'error');
    assertHas(await cloud.server(ten.id), { status: 'ERROR', fault: undefined });
    await cloud.setServerState(ten.id, 'active');
  });

  it('gives the last lines of a console, and reboots a stopped server only if hard', async () => {
    const { id } = await cloud.createServer('rebooted');
    const action = <Body>(body: object) => nova<Body>(`POST /servers/${id}/action`, body);
    const console = async (length: number) =>
      (await action<{ output: string }>({ 'os-getConsoleOutput': { length } })).body.output.split('\n');
    const settledAs = (status: string) =>
      eventually(async () => {
        const server = await cloud.server(id);
        return server.status === status && !server['OS-EXT-STS:task_state'];
      });
    assert.deepEqual(await console(1), (await console(100)).slice(2));

    assertStatus(await action({ reboot: { type: 'SOFT' } }), 202);
    await settledAs('ACTIVE');
    await act(id, 'os-stop');
    await settledAs('SHUTOFF');
    assertFault(await action({ reboot: { type: 'SOFT' } }), 409, /Cannot 'reboot' instance .* vm_state stopped/);
    assert.equal((await console(100)).length, 3);
    assertStatus(await action({ reboot: { type: 'HARD' } }), 202);
    await settledAs('ACTIVE');
    await cloud.deleteServer(id);
  });

  it('lists a deleted server under changes-since alone, stripped of its labels', async () => {
    const { id, created } = await cloud.createServer('gone', { tags: ['gone'], metadata: { role: 'gone' } });
    await cloud.deleteServer(id);
    assertStatus(await nova(`DELETE /servers/${id}`), 404);
    assert.deepEqual(names(await list('name=gone')), []);
    assertHas((await list(`name=gone&changes-since=${created}`)).servers[0], {
      id,
      status: 'DELETED',
      metadata: {},
      tags: [],
    });
    assert.deepEqual(names(await list(`tags=gone&changes-since=${created}`)), []);
    assert.deepEqual(names(await list('changes-since=2100-01-01T00:00:00Z')), []);
    assertStatus(await nova(`GET /servers?marker=${id}`), 200);
    assertStatus(await nova('GET /servers?status=DELETED'), 403);
  });

  it('lists a server as soon as it is accepted, makes a twin of the same name, and deletes both mid-build', async () => {
    const headers = { 'x-openstack-request-id': `req-${UNKNOWN_ID}` };
    const post = () => postServer({ name: 'twin', metadata: { a: 'b' } }, undefined, headers);
    await Promise.all([post(), post()]);
    const { servers } = await list('name=twin');
    assert.deepEqual(
      servers.map(({ metadata }) => metadata),
      [{ a: 'b' }, { a: 'b' }],
    );
    for (const { id } of servers) assertStatus(await nova(`DELETE /servers/${id}`), 204);
    await eventually(async () => (await list('name=twin')).servers.length === 0);
  });
});
