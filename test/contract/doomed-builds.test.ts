// The answers that Muster's checks, warnings and remedies rest on.
import assert from 'node:assert/strict';
import { assertFault, assertHas, client, cloud, contract, networkId, postServer, serverOnce } from './contract.js';

const images = async (query: string) =>
  (await cloud.session('test').list('image', `/images?${query}`, 'images')).length;

async function faultOf(fields: object) {
  const { id } = (await postServer(fields)).body.server;
  return ((await serverOnce(id, ({ status, fault }) => status === 'ERROR' && fault)).fault as { message: string })
    .message;
}

contract('builds that cannot work', () => {
  it('accepts security groups on a network without port security, and fails without saying why', async () => {
    const [{ id }, group] = await Promise.all([
      cloud.addNetwork('open', { port_security_enabled: false }),
      cloud.addSecurityGroup('web'),
    ]);
    assert.match(
      await faultOf({ networks: [{ uuid: id }], security_groups: [{ name: group }] }),
      /^Exceeded maximum number of retries\. Exhausted all hosts/,
    );
  });

  it("accepts a member's server on an external network, and fails it on the host", async () => {
    assert.match(
      await faultOf({ networks: [{ uuid: await networkId('public') }] }),
      /aborted: Failed to allocate the network\(s\), not rescheduling\.$/,
    );
  });

  it('forbids a member a flavor without a disk, and a host of their choice', async () => {
    assertFault(
      await postServer({ flavorRef: await cloud.addDisklessFlavor() }),
      403,
      'Only volume-backed servers are allowed for flavors with zero disk.',
    );
    assertFault(
      await postServer({ availability_zone: 'nova:host' }),
      403,
      "Policy doesn't allow os_compute_api:servers:create:forced_host to be performed.",
    );
  });

  it("refuses a volume of an unknown type, or smaller than the image's virtual size", async () => {
    const imageRef = await cloud.addSparseImage('big', 30);
    assertHas((await client('image')(`GET /images/${imageRef}`)).body, {
      size: 1024,
      virtual_size: 30 * 2 ** 30,
      min_disk: 0,
    });
    const create = (volume: object) => client('volume')('POST /volumes', { volume });
    assertFault(
      await create({ size: 10, imageRef }),
      400,
      /virtual size is 30GB and doesn't fit in a volume of size 10GB/,
    );
    assertFault(await create({ size: 1, volume_type: 'sdd' }), 404, 'Volume type with name sdd could not be found.');
  });

  it('lists a shared image by name only once it is accepted', async () => {
    const id = await cloud.addImage('gift', { visibility: 'shared' }, { as: 'other' });
    await client('image', 'other')(`POST /images/${id}/members`, { member: cloud.projectId });
    const queries = ['name=gift', 'name=gift&visibility=all', 'name=gift&visibility=all&member_status=all'];
    assert.deepEqual(await Promise.all(queries.map(images)), [0, 0, 1]);
    await client('image')(`PUT /images/${id}/members/${cloud.projectId}`, { status: 'accepted' });
    assert.equal(await images('name=gift'), 1);
  });
});
