// Volumes that are made before a server, and outlive it.
import assert from 'node:assert/strict';
import { attaching } from '../support/cloud-arrangement.js';
import { IMAGE_ID } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import {
  assertFault,
  assertHas,
  assertStatus,
  client,
  cloud,
  contract,
  postServer,
  type Resource,
  serverOnce,
} from './contract.js';

const [nova, cinder] = [client('compute'), client('volume')];
const read = async (id: string) => (await cinder(`GET /volumes/${id}`)).body.volume;
const create = (volume: object) => cinder('POST /volumes', { volume });
const extend = (id: string, new_size: number) => cinder(`POST /volumes/${id}/action`, { 'os-extend': { new_size } });

async function attachments(serverId: string) {
  const path = `/servers/${serverId}/os-volume_attachments`;
  const all = await cloud.session('test').list<Resource>('compute', path, 'volumeAttachments');
  return Object.fromEntries(all.map((each) => [each.volumeId, [each.device, each.delete_on_termination]]));
}

contract('data volumes', () => {
  before(async function () {
    if (!(await cloud.session('test').offers('volume'))) this.skip();
  });

  it('has two zones, merges metadata, and extends a volume within the quota', async () => {
    const zones = await cloud.session('test').list<Resource>('volume', '/os-availability-zone', 'availabilityZoneInfo');
    assert.deepEqual(zones.map(({ zoneName }) => zoneName).sort(), ['az-b', 'nova']);
    assertFault(await create({ size: 1, availability_zone: 'az-c' }), 400, "Availability zone 'az-c' is invalid.");
    const volume = await cloud.addVolume('blank', { metadata: { a: '1', 'b:c': '2' } });
    const { id } = volume;
    assertHas(volume, { availability_zone: 'nova', bootable: 'false', attachments: [], source_volid: null });

    const merged = await cinder(`POST /volumes/${id}/metadata`, { metadata: { a: '3' } });
    assertHas(merged, { status: 200, body: { metadata: { a: '3', 'b:c': '2' } } });
    assertStatus(await cinder(`DELETE /volumes/${id}/metadata/b%3Ac`), 200);
    assertFault(await cinder(`DELETE /volumes/${id}/metadata/x`), 404, `Volume ${id} has no metadata with key x.`);

    assertFault(await extend(id, 1), 400, /New size for extend must be greater than current size/);
    assertFault(await extend(id, 1001), 413, /Requested 1000G, quota is 1000G and 1G has been consumed/);
    assertStatus(await extend(id, 2), 202);
    assertHas(await cloud.volumeOnce(id, 'available'), { size: 2, metadata: { a: '3' } });
  });

  it("gives a clone its source's size, zone and contents, but none of its labels", async () => {
    const fields = { size: 2, imageRef: IMAGE_ID, availability_zone: 'az-b', description: 'x', metadata: { a: 'b' } };
    const { id: source_volid } = await cloud.addVolume('source', fields);
    const clone = await cloud.volumeOnce((await create({ source_volid })).body.volume.id, 'available');
    assertHas(clone, { source_volid, size: 2, availability_zone: 'az-b', bootable: 'true' });
    assertHas(clone, { name: null, description: null, metadata: {} });
    assertFault(await create({ source_volid, size: 1 }), 400, /cannot be smaller than original volume size/);
    assertFault(await create({ source_volid, availability_zone: 'nova' }), 400, /same availability zone as the source/);
  });

  it('reserves a volume at once, holds it for a server without a host, and frees it when a build aborts', async () => {
    const { id } = await cloud.addVolume('data');
    const fields = attaching({ volumes: [id] });
    const rootless = { block_device_mapping_v2: fields.block_device_mapping_v2!.slice(1) };
    assertFault(await postServer(rootless), 400, /Boot sequence for the instance/);
    const hostless = (await postServer({ ...fields, flavorRef: 'unschedulable' })).body.server;
    assertHas(await read(id), { status: 'reserved', attachments: [] });
    assertFault(await postServer(fields), 400, /^Invalid volume: .*status must be available or downloading/);
    await serverOnce(hostless.id, ({ status }) => status === 'ERROR');
    assertHas(await read(id), { status: 'reserved' });
    assert.deepEqual(await attachments(hostless.id), { [id]: [undefined, false] });
    await cloud.deleteServer(hostless.id);
    await cloud.volumeOnce(id, 'available');

    const networks = [{ uuid: await cloud.networkId('public') }];
    const aborted = await cloud.createServer('aborted', { ...fields, networks });
    assertHas(aborted, {
      status: 'ERROR',
      'os-extended-volumes:volumes_attached': [{ id, delete_on_termination: false }],
    });
    assertHas(await read(id), { status: 'available' });
  });

  it('attaches volumes from any zone beside a boot volume, detaches them, and deletes only those it is told to', async () => {
    const volumes = [cloud.addVolume('boot', { imageRef: IMAGE_ID }), cloud.addVolume('data'), cloud.addVolume('late')];
    const [boot, data, late] = (await Promise.all(volumes)).map(({ id }) => id);
    const { id } = await cloud.createServerWith(
      'server',
      { bootVolume: boot, volumes: [data] },
      { availability_zone: 'az-c' },
    );
    const path = `/servers/${id}/os-volume_attachments`;
    const held = await read(data);
    assert.equal(held.status, 'in-use');
    assertHas((held.attachments as object[])[0], { server_id: id, device: '/dev/sdb' });
    assertFault(await extend(data, 2), 400, /to extend, currently in-use/);

    const attach = () => nova(`POST ${path}`, { volumeAttachment: { volumeId: late } });
    assertHas((await attach()).body.volumeAttachment, { volumeId: late, serverId: id, device: '/dev/sdc' });
    assertFault(await attach(), 400, `Invalid volume: volume ${late} is already attached to instances: ${id}`);
    await cloud.volumeOnce(late, 'in-use');
    assertFault(await nova(`DELETE ${path}/${boot}`), 400, 'Cannot detach a root device volume');
    assertStatus(await nova(`DELETE ${path}/${late}`), 202);
    await cloud.volumeOnce(late, 'available');
    await eventually(async () => !(late in (await attachments(id))));

    const change = { volumeAttachment: { volumeId: boot, delete_on_termination: true } };
    assertStatus(await nova(`PUT ${path}/${boot}`, change), 400);
    assertStatus(await nova(`PUT ${path}/${boot}`, change, { 'openstack-api-version': 'compute 2.85' }), 202);
    assert.deepEqual(await attachments(id), { [boot]: ['/dev/sda', true], [data]: ['/dev/sdb', false] });
    await cloud.deleteServer(id);
    await eventually(async () => (await cinder(`GET /volumes/${boot}`)).status === 404);
    assertHas(await read(data), { status: 'available', attachments: [] });
  });
});
