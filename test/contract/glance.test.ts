import assert from 'node:assert/strict';
import {
  assertHas,
  assertStatus,
  client,
  cloud,
  contract,
  HIDDEN_IMAGE,
  PRIVATE_IMAGE,
  type Resource,
} from './contract.js';

const glance = client('image');
const list = (query: string) => cloud.session('test').list<Resource>('image', `/images?${query}`, 'images');
const ids = async (query: string) => (await list(query)).map(({ id }) => id);

contract('Glance', () => {
  it('hides a hidden image from lists only', async () => {
    assert.deepEqual(await ids('name=hidden-image'), []);
    assert.deepEqual(await ids('name=hidden-image&os_hidden=true'), [HIDDEN_IMAGE]);
    assertHas((await glance(`GET /images/${HIDDEN_IMAGE}`)).body, { status: 'active', os_hidden: true });
  });

  it("answers 404, in HTML unless asked for JSON, for another project's private image and for a name", async () => {
    const reply = await glance(`GET /images/${PRIVATE_IMAGE}`);
    assertStatus(reply, 404);
    assertHas(reply.body, { code: '404 Not Found' });
    const page = await glance<string>(`GET /images/${PRIVATE_IMAGE}`, undefined, { accept: '*/*' });
    assert.match(page.body, new RegExp(`^<html>.*No image found with ID ${PRIVATE_IMAGE}`, 's'));
    assertStatus(await glance('GET /images/lab-image'), 404);
  });

  it('still lists a deactivated image', async () => {
    assertHas((await list('name=deactivated-image'))[0], { status: 'deactivated' });
    assert.deepEqual(await ids('name=deactivated-image&status=active'), []);
  });

  it('takes an image from queued through active to gone', async () => {
    const made = await glance<Resource>('POST /images', {
      name: 'fresh',
      disk_format: 'raw',
      container_format: 'bare',
    });
    const path = `/images/${made.body.id}`;
    assertHas(made.body, { status: 'queued', visibility: 'shared', owner: cloud.projectId, min_disk: 0, min_ram: 0 });
    assertStatus(await glance(`PUT ${path}/file`, Buffer.alloc(512)), 204);
    assertHas((await glance(`GET ${path}`)).body, { status: 'active', size: 512 });
    assertStatus(await glance(`POST ${path}/actions/deactivate`), 204);
    assertStatus(await glance(`DELETE ${path}`), 204);
    assertStatus(await glance(`GET ${path}`), 404);
  });

  it('lets images share a name, and pages them by a relative link', async () => {
    const twins = await Promise.all([cloud.addImage('twin'), cloud.addImage('twin')]);
    assert.match(
      (await glance<{ next: string }>('GET /images?name=twin&limit=1')).body.next,
      /^\/v2\/images\?.*marker=/,
    );
    assert.deepEqual((await ids('name=twin&limit=1')).sort(), twins.sort());
  });

  it('keeps members from publishing', async () => {
    assertStatus(await glance('POST /images', { name: 'mine', visibility: 'public' }), 403);
  });
});
