import assert from 'node:assert/strict';
import type { Server } from '../support/cloud.js';
import {
  assertFault,
  assertHas,
  assertStatus,
  client,
  cloud,
  contract,
  DEACTIVATED_IMAGE,
  HIDDEN_IMAGE,
  postServer,
  PRIVATE_IMAGE,
  type Resource,
  serverOnce,
  UNKNOWN_ID,
} from './contract.js';

const nova = client('compute');
const invalid = /^Invalid input for field\/attribute/;
const manyItems = Object.fromEntries(Array.from({ length: 129 }, (_, index) => [`key${index}`, 'value']));

const REFUSALS: [what: string, fields: object, status: number, message: string | RegExp][] = [
  ['an unknown image', { imageRef: UNKNOWN_ID }, 400, 'Can not find requested image'],
  ["another project's image", { imageRef: PRIVATE_IMAGE }, 400, 'Can not find requested image'],
  ['an image by name', { imageRef: 'lab-image' }, 400, /^Invalid input for field\/attribute imageRef/],
  ['a deactivated image', { imageRef: DEACTIVATED_IMAGE }, 400, `Image ${DEACTIVATED_IMAGE} is not active.`],
  ['no image', { imageRef: undefined }, 400, 'Missing imageRef attribute'],
  ['an unknown flavor', { flavorRef: 'x' }, 400, 'Flavor x could not be found.'],
  ['an unknown network', { networks: [{ uuid: UNKNOWN_ID }] }, 400, `Network ${UNKNOWN_ID} could not be found.`],
  ['no word on networks', { networks: undefined }, 400, /'networks' is a required property/],
  ['an unknown key', { key_name: 'x' }, 400, 'Invalid key_name provided.'],
  [
    'an unknown security group',
    { security_groups: [{ name: 'x' }] },
    400,
    "Unable to find security_group with name or id 'x'",
  ],
  ['an unknown zone', { availability_zone: 'x' }, 400, 'The requested availability zone is not available'],
  ['129 metadata items', { metadata: manyItems }, 403, /metadata items exceeds 128/],
  ['a long metadata value', { metadata: { key: 'x'.repeat(256) } }, 400, invalid],
  ['a number in metadata', { metadata: { key: 1 } }, 400, invalid],
  ['a slash in a metadata key', { metadata: { 'a/b': 'x' } }, 400, invalid],
  ['a slash in a tag', { tags: ['a/b'] }, 400, invalid],
  ['a long name', { name: 'x'.repeat(256) }, 400, invalid],
  ['too much user data, echoing it', { user_data: 'QUJD'.repeat(16_384) }, 400, /QUJDQUJD/],
  ['an unknown field', { colour: 'red' }, 400, invalid],
];

contract('Nova, creating', () => {
  for (const [what, fields, status, message] of REFUSALS) {
    it(`refuses ${what}`, async () => assertFault(await postServer(fields), status, message));
  }

  it('refuses a body over 112 KiB, tags at an old microversion, and an unknown server group', async () => {
    assertStatus(await postServer({ user_data: 'QUJD'.repeat(30_000) }), 413);
    assertFault(
      await postServer({ tags: ['a'] }, undefined, { 'openstack-api-version': 'compute 2.51' }),
      400,
      invalid,
    );
    assertFault(await postServer({}, { group: UNKNOWN_ID }), 400, `Instance group ${UNKNOWN_ID} could not be found.`);
    assert.deepEqual(await cloud.servers(), []);
  });

  it('answers with an id and a password but no status, and boots a hidden image with all it was given', async () => {
    const [key_name, group] = await Promise.all([cloud.addKeypair('key'), cloud.addServerGroup('group')]);
    const given = { key_name, metadata: { 'muster:server': 'a' }, tags: ['ours'] };
    const extras = { imageRef: HIDDEN_IMAGE, user_data: 'aGk=', config_drive: true, availability_zone: 'nova' };
    const reply = await postServer({ ...given, ...extras }, { group });
    assertStatus(reply, 202);
    assert.equal(typeof reply.body.server.adminPass, 'string');
    assert.equal(reply.body.server.status, undefined);
    assert.match(String(reply.headers['x-openstack-request-id']), /^req-/);

    const server = await serverOnce(reply.body.server.id, ({ status }) => status !== 'BUILD');
    assertHas(server, { ...given, status: 'ACTIVE', config_drive: 'True', server_groups: [group], addresses: {} });
    assertHas(server, { 'OS-EXT-AZ:availability_zone': 'nova', 'OS-EXT-SRV-ATTR:user_data': undefined });
    assertHas(server.flavor, { original_name: 'tiny', vcpus: 1, ram: 512, id: undefined });
    assertHas(await cloud.server(server.id), { 'OS-EXT-SRV-ATTR:user_data': 'aGk=' });
    assertHas((await nova(`GET /os-server-groups/${group}`)).body.server_group, { members: [server.id] });
  });

  it('shows "No valid host" by id but not in the list, and counts that server', async () => {
    const before = await cloud.usage();
    const { id } = (await postServer({ flavorRef: 'unschedulable' })).body.server;
    const server = await serverOnce(id, ({ fault }) => fault);
    assertHas(server, { status: 'ERROR', 'OS-EXT-AZ:availability_zone': 'nova' });
    assertHas(server.fault, { code: 500, message: 'No valid host was found. ', details: undefined });
    assertHas(
      (await cloud.servers()).find((listed) => listed.id === id),
      { status: 'ERROR', fault: undefined },
    );
    assert.equal((await cloud.usage()).cores, before.cores + 1);
    assertFault(await nova(`POST /servers/${id}/metadata`, { metadata: { a: 'b' } }), 409, /in vm_state error$/);
    await cloud.deleteServer(id);
    assert.deepEqual(await cloud.usage(), before);
  });

  it('finds no host for the second member of an anti-affinity group in one zone', async () => {
    const group = await cloud.addServerGroup('apart', 'anti-affinity');
    const boot = async (fields = {}): Promise<Server> =>
      serverOnce(
        (await postServer(fields, { group })).body.server.id,
        ({ status, fault }) => status === 'ACTIVE' || fault,
      );
    assert.equal((await boot()).status, 'ACTIVE');
    assert.match(((await boot()).fault as { message: string }).message, /^No valid host was found/);
    assert.equal((await boot({ availability_zone: 'az-b' })).status, 'ACTIVE');
  });

  it('lists flavors and zones', async () => {
    const flavors = await cloud.session('test').list<Resource>('compute', '/flavors/detail', 'flavors');
    assertHas(
      flavors.find(({ id }) => id === 'medium'),
      { name: 'medium', vcpus: 4, ram: 4096, disk: 20 },
    );
    assertFault(await nova('GET /flavors/x'), 404, 'Flavor x could not be found.');
    assertHas((await nova('GET /os-availability-zone')).body, {
      availabilityZoneInfo: ['az-b', 'az-c', 'nova'].map((zoneName) => ({
        zoneName,
        zoneState: { available: true },
        hosts: null,
      })),
    });
  });

  it('refuses what is over quota, and shows -1 for no limit', async () => {
    const { cores } = await cloud.usage();
    await cloud.setQuota({ cores: cores + 2, instances: -1 });
    const message = `Quota exceeded for cores: Requested 4, but already used ${cores} of ${cores + 2} cores`;
    assertFault(await postServer({ flavorRef: 'medium' }), 403, message);
    assertHas((await nova('GET /limits')).body.limits.absolute, { maxTotalCores: cores + 2, maxTotalInstances: -1 });
  });

  it('takes a limit below the usage only by force, and only from an admin', async () => {
    const request = `PUT /os-quota-sets/${cloud.projectId}`;
    await cloud.createServer('counted');
    assertStatus(await nova(request, { quota_set: { cores: 100 } }), 403);
    assertFault(await client('compute', 'root')(request, { quota_set: { cores: 0 } }), 400, /^Quota limit 0 for cores/);
  });
});
