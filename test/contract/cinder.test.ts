import assert from 'node:assert/strict';
import { IMAGE_ID } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import { assertFault, assertHas, assertStatus, client, cloud, contract, postServer, UNKNOWN_ID } from './contract.js';

const cinder = client('volume');
const create = (fields: object = {}) => cinder('POST /volumes', { volume: { size: 1, imageRef: IMAGE_ID, ...fields } });
const bootingFrom = (device: object) => ({
  imageRef: '',
  block_device_mapping_v2: [{ boot_index: 0, destination_type: 'volume', ...device }],
});

function volumeOnce(id: string, status: string) {
  return eventually(async () => {
    const { volume } = (await cinder(`GET /volumes/${id}`)).body;
    return volume.status === status && volume;
  });
}

const gone = (id: string) => eventually(async () => (await cinder(`GET /volumes/${id}`)).status === 404);

contract('Cinder', () => {
  before(async function () {
    if (!(await cloud.session('test').offers('volume'))) this.skip();
  });

  it('makes a volume from an image, holds it while a server boots from it, and frees it afterwards', async () => {
    const made = await create({ name: 'boot', description: 'ours', metadata: { a: 'b' } });
    const { id } = made.body.volume;
    assertStatus(made, 202);
    assertHas(made.body.volume, { status: 'creating', bootable: 'false' });
    assertHas(await volumeOnce(id, 'available'), { bootable: 'true', description: 'ours', metadata: { a: 'b' } });
    assertHas((await cinder('GET /limits')).body.limits.absolute, { totalVolumesUsed: 1, totalGigabytesUsed: 1 });

    const boot = bootingFrom({ source_type: 'volume', uuid: id });
    const server = await cloud.createServer('server', boot);
    const attached = [{ id, delete_on_termination: false }];
    assertHas(server, { status: 'ACTIVE', image: '', 'os-extended-volumes:volumes_attached': attached });
    assertHas(((await volumeOnce(id, 'in-use')).attachments as object[])[0], { server_id: server.id });
    assertFault(await cinder(`DELETE /volumes/${id}`), 400, /^Invalid volume: Volume status must be available/);
    assertFault(await postServer(boot), 400, /^Invalid volume/);

    await cloud.deleteServer(server.id);
    await volumeOnce(id, 'available');
    assertHas((await cinder(`PUT /volumes/${id}`, { volume: { description: '' } })).body.volume, {
      description: '',
      name: 'boot',
    });
    assertStatus(await cinder(`DELETE /volumes/${id}`), 202);
    await gone(id);
    assertFault(await cinder(`DELETE /volumes/${id}`), 404, `Volume ${id} could not be found.`);
  });

  it('lets Nova make the volume and delete it with the server', async () => {
    const device = { source_type: 'image', uuid: IMAGE_ID, volume_size: 2, delete_on_termination: true };
    const server = await cloud.createServer('server', bootingFrom(device));
    const [volume] = await cloud.volumes();
    assertHas(volume, { size: 2, status: 'in-use' });
    await cloud.deleteServer(server.id);
    await gone(volume.id);
  });

  it("drops a member's filters, or refuses them at a newer microversion, and heeds an admin's", async () => {
    const { id } = (await create({ name: 'one', metadata: { a: 'b' } })).body.volume;
    const count = async (as: 'test' | 'admin', query: string) =>
      (await cloud.session(as).list('volume', `/volumes?${query}`, 'volumes')).length;
    for (const query of ['name=two', `metadata=${encodeURIComponent('{"a":"c"}')}`]) {
      assert.deepEqual([await count('test', query), await count('admin', query)], [1, 0]);
    }
    assertStatus(await cinder('GET /volumes?name=two', undefined, { 'openstack-api-version': 'volume 3.31' }), 400);
    await volumeOnce(id, 'available');
    await cinder(`DELETE /volumes/${id}`);
    await gone(id);
  });

  it('refuses an unknown image or volume', async () => {
    assertFault(
      await create({ imageRef: UNKNOWN_ID }),
      400,
      'Invalid image identifier or unable to access requested image.',
    );
    const reply = await postServer(bootingFrom({ source_type: 'volume', uuid: UNKNOWN_ID }));
    assertFault(reply, 400, `Block Device Mapping is Invalid: failed to get volume ${UNKNOWN_ID}.`);
  });

  it('answers 413 over quota', async () => {
    await cloud.setQuota({ gigabytes: 1 });
    assertFault(await create({ size: 2 }), 413, /^VolumeSizeExceedsAvailableQuota/);
    await cloud.setQuota({ volumes: 0, gigabytes: 100 });
    assertFault(await create(), 413, /^VolumeLimitExceeded/);
    assert.deepEqual(await cloud.volumes(), []);
  });
});
