import assert from 'node:assert/strict';
import { assertFault, assertHas, assertStatus, cloud, contract, postServer, serverOnce } from './contract.js';

const ZONE = 'OS-EXT-AZ:availability_zone';
const inZone = { availability_zone: 'az-c' };

async function isListedAvailable() {
  type Listed = { zoneName: string; zoneState: { available: boolean } };
  const zones = await cloud.session('test').list<Listed>('compute', '/os-availability-zone', 'availabilityZoneInfo');
  return zones.find(({ zoneName }) => zoneName === 'az-c')?.zoneState.available;
}

contract('zone outages', () => {
  it('refuses creates in a disabled zone, fails them in one that is down, and leaves its servers ACTIVE', async () => {
    const { id } = await cloud.createServerWith('old', {}, inZone);
    await cloud.setZone('az-c', 'disabled');
    assert.equal(await isListedAvailable(), false);
    assertFault(await postServer(inZone), 400, 'The requested availability zone is not available');

    await cloud.setZone('az-c', 'down');
    assert.equal(await isListedAvailable(), true);
    const reply = await postServer(inZone);
    assertStatus(reply, 202);
    const failed = await serverOnce(reply.body.server.id, ({ fault }) => fault);
    assertHas(failed, { status: 'ERROR', [ZONE]: 'az-c' });
    assertHas(failed.fault, { message: 'No valid host was found. ' });
    assertHas(await cloud.server(id), { status: 'ACTIVE', [ZONE]: 'az-c' });
    await cloud.deleteServer(id);

    await cloud.setZone('az-c', 'up');
    assertHas(await cloud.createServerWith('new', {}, inZone), { [ZONE]: 'az-c' });
  });
});
