import assert from 'node:assert/strict';
import { redfishMachine } from '../support/redfish.js';
import { assertHas, assertStatus, cloud, contract } from './contract.js';
import { assertRefusal, drive, ironic, nicsOf, settled } from './ironic-calls.js';

type Setting = { name: string; value: string };

const DELETE = { interface: 'raid', step: 'delete_configuration' };
const CREATE = { interface: 'raid', step: 'create_configuration' };
const MIRROR = { size_gb: 100, raid_level: '1' };

const bios = (name: string, value: string | number) => ({
  interface: 'bios',
  step: 'apply_configuration',
  args: { settings: [{ name, value }] },
});
const sendSteps = (uuid: string, ...clean_steps: object[]) =>
  ironic(`PUT /nodes/${uuid}/states/provision`, { target: 'clean', clean_steps });
const setRaid = (uuid: string, ...logical_disks: object[]) =>
  ironic(`PUT /nodes/${uuid}/states/raid`, { logical_disks });

async function clean(uuid: string, ...steps: object[]) {
  assertStatus(await sendSteps(uuid, ...steps), 202);
  return settled(uuid);
}

async function settings(uuid: string, query = '') {
  const { body } = await ironic<{ bios: Setting[] }>(`GET /nodes/${uuid}/bios${query}`);
  return Object.fromEntries(body.bios.map((setting) => [setting.name, setting]));
}

async function managed(stem: string, info: object = {}) {
  const machine = redfishMachine(cloud, stem);
  const { uuid } = await cloud.createNode({ driver: 'redfish', driver_info: { ...machine.driverInfo, ...info } });
  return { machine, uuid, node: await drive(uuid, 'manage') };
}

contract('Ironic, the redfish driver', () => {
  it('fills in interfaces by driver, and says which of them cannot be used', async () => {
    const [fake, bare] = [await cloud.createNode(), await cloud.createNode({ driver: 'redfish' })];
    const shared = { deploy_interface: 'lab', network_interface: 'noop' };
    assertHas(fake, { ...shared, power_interface: 'lab', bios_interface: 'no-bios', raid_interface: 'no-raid' });
    assertHas(bare, { ...shared, power_interface: 'redfish', bios_interface: 'redfish', raid_interface: 'redfish' });
    const lacks = (kind: string) => `Driver fake-hardware does not support ${kind} (disabled or not implemented).`;
    assertHas((await ironic(`GET /nodes/${fake.uuid}/validate`)).body, {
      power: { result: true },
      bios: { result: false, reason: lacks('bios') },
      raid: { result: false, reason: lacks('raid') },
    });
    const reason = `Missing the following Redfish properties in node ${bare.uuid} driver_info: ['redfish_address']`;
    assertHas((await ironic(`GET /nodes/${bare.uuid}/validate`)).body, {
      bios: { result: false, reason },
      raid: { result: true },
    });
    assertRefusal(await setRaid(fake.uuid, MIRROR), 404, lacks('raid'));
    assert.deepEqual(await settings(fake.uuid), {});
    const create = (fields: object) => ironic('POST /nodes', { driver: 'redfish', ...fields });
    assertRefusal(await create({ bios_interface: 'x' }), 400, /Valid interfaces are \['no-bios', 'redfish'\]/);
    assertRefusal(await create({ power_interface: 'fake' }), 400, /is not supported by hardware type/);
  });

  it('goes back to enroll if the BMC refuses the login', async () => {
    const { uuid, node } = await managed('locked', { redfish_password: 'wrong' });
    assertHas(node, { provision_state: 'enroll' });
    assert.match(node.last_error!, /returned code 401/);
    assert.deepEqual(await settings(uuid), {});
  });

  it('inspects without a write to the BMC, and makes a port for each NIC', async () => {
    const { uuid, machine } = await managed('inspected');
    const sizes = { memory_mb: '131072', cpus: 32, local_gb: '959' };
    assertHas(await drive(uuid, 'inspect'), {
      power_state: 'power off',
      properties: { ...sizes, vendor: 'Lab', cpu_arch: 'x86_64', capabilities: 'boot_mode:uefi' },
    });
    const macs = (await nicsOf(uuid)).map(({ address }) => address);
    assert.deepEqual(macs.sort(), [machine.bootMac, machine.bootMac.replace(/0$/, '1')]);
    assertHas(await machine.read(), { boots: 0, writes: 0 });
  });

  it('applies a BIOS setting with a reboot, and caches the values as strings', async () => {
    const { uuid, machine } = await managed('tuned');
    const { NumCores, LogicalProc, SerialNumber } = await settings(uuid, '?detail=true');
    assertHas(NumCores, { value: '16', attribute_type: 'Integer', lower_bound: 1, upper_bound: 16 });
    assertHas(LogicalProc, { allowable_values: ['Enabled', 'Disabled'], read_only: false });
    assertHas(SerialNumber, { allowable_values: [], read_only: true });
    const done = { provision_state: 'manageable', last_error: null, clean_step: {}, power_state: 'power on' };
    assertHas(await clean(uuid, bios('NumCores', 8)), done);
    assertHas((await settings(uuid)).NumCores, { value: '8', attribute_type: undefined });
    const held = await machine.read();
    assertHas(held, { boots: 1, writes: 2 });
    assertHas(held.bios, { NumCores: 8 });
  });

  it('ends manageable, but in maintenance, if the BMC ignores a setting, and still runs the later steps', async () => {
    const { uuid, machine } = await managed('frozen');
    await setRaid(uuid, MIRROR);
    const error = "Redfish BIOS apply_configuration step failed. Attributes {'NumCores': 8} are not updated.";
    assertHas(await clean(uuid, bios('NumCores', 8), CREATE), {
      provision_state: 'manageable',
      maintenance: true,
      fault: 'clean failure',
      last_error: error,
      maintenance_reason: error,
    });
    assertHas((await settings(uuid)).NumCores, { value: '16' });
    assertHas(await machine.read(), { volumes: [{ raidLevel: '1', sizeGb: 100 }] });
    assertRefusal(await sendSteps(uuid, DELETE), 400, /in maintenance mode/);
  });

  it('fails an unknown step without maintenance, and an unknown setting with it', async () => {
    const { uuid, machine } = await managed('refusing');
    assertRefusal(await sendSteps(uuid), 400, /"clean_steps" is required/);
    const unknownStep = await clean(uuid, bios('NumCores', 8), { interface: 'bios', step: 'polish' });
    assertHas(unknownStep, { provision_state: 'clean failed', maintenance: false });
    assert.match(unknownStep.last_error!, /node does not support this clean step/);
    await drive(uuid, 'manage');
    const unknownSetting = await clean(uuid, bios('Colour', 'red'));
    assertHas(unknownSetting, { provision_state: 'clean failed', maintenance: true });
    assert.match(unknownSetting.last_error!, /Unknown attribute: Colour/);
    const { history } = (await ironic(`GET /nodes/${uuid}/history?detail=true`)).body;
    assert.ok(history.some(({ event }) => event === unknownSetting.maintenance_reason));
    assertHas(await machine.read(), { boots: 0 });
  });

  it('creates RAID volumes last first, and again at each create', async () => {
    const { uuid, machine } = await managed('raid');
    assertRefusal(
      await setRaid(uuid, { size_gb: 1, raid_level: '7' }),
      400,
      /^RAID config validation error: '7' is not/,
    );
    const target = [
      { ...MIRROR, is_root_volume: true },
      { size_gb: 1500, raid_level: '0' },
    ];
    assertStatus(await setRaid(uuid, ...target), 204);
    assertHas(await cloud.node(uuid), { target_raid_config: { logical_disks: target }, raid_config: {} });
    const volume = (id: string) => ({ id, name: id, controller: 'raid' });
    assertHas((await clean(uuid, DELETE, CREATE)).raid_config, {
      logical_disks: [
        { ...volume('volume1'), ...target[1] },
        { ...volume('volume2'), ...MIRROR },
      ],
    });
    await clean(uuid, CREATE);
    const { volumes, boots } = await machine.read();
    assert.deepEqual([volumes.length, boots], [4, 0]);
  });

  for (const [size_gb, error] of [
    [961, /failed to find matching physical disks for all logical disks/],
    ['MAX', /'physical_disks' is missing from logical_disk while 'size_gb'='MAX'/],
  ] as const) {
    it(`finds out that it cannot make a mirror of size ${size_gb} only after deleting the old one`, async () => {
      const { uuid, machine } = await managed('raid');
      await setRaid(uuid, { ...MIRROR, size_gb: 'MAX', controller: 'raid', physical_disks: ['disk0', 'disk1'] });
      await clean(uuid, CREATE);
      assertHas(await machine.read(), { volumes: [{ raidLevel: '1', sizeGb: 960 }] });
      assertStatus(await setRaid(uuid, { ...MIRROR, size_gb }), 204);
      const node = await clean(uuid, DELETE, CREATE);
      assertHas(node, { provision_state: 'clean failed', maintenance: true });
      assert.match(node.last_error!, error);
      assertHas(await machine.read(), { volumes: [] });
    });
  }

  it('boots a machine for each reboot, and takes a soft one that is ignored for a success', async () => {
    const bootsAfterTwo = async (stem: string) => {
      const { uuid, machine } = await managed(stem);
      for (const target of ['rebooting', 'soft rebooting']) {
        assertStatus(await ironic(`PUT /nodes/${uuid}/states/power`, { target }), 202);
        assertHas(await settled(uuid), { power_state: 'power on', last_error: null });
      }
      return (await machine.read()).boots;
    };
    assert.deepEqual(await Promise.all(['willing', 'deaf'].map(bootsAfterTwo)), [2, 1]);
  });
});
