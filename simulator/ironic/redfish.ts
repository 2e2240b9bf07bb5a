/** What the `redfish` driver does to a machine, other than BIOS and RAID. It connects to nothing. */
import { randomUUID } from 'node:crypto';
import type { Cloud } from '../cloud.js';
import { timestamp } from '../formats.js';
import { where, type State } from '../state.js';
import { BMC_LOGIN, DRIVES, machineMacs, machineWithId, resetMachine, SYSTEMS_PATH, type Machine } from './machines.js';
import type { BaremetalNode } from './records.js';
import { fail } from './step-failure.js';

/** Ironic gives two of the numbers as strings, and takes 1 GiB off the disk. */
const INSPECTED = { memory_mb: '131072', cpus: 32, cpu_arch: 'x86_64', local_gb: String(DRIVES.sizeGb - 1) };

export function failInRedfish(reason: string): never {
  return fail(`Redfish exception occurred. Error: ${reason}`);
}

export function missingBmcAddress({ uuid, driver_info }: BaremetalNode): string | undefined {
  if (driver_info.redfish_address) return undefined;
  return `Missing the following Redfish properties in node ${uuid} driver_info: ['redfish_address']`;
}

/** The node's machine, if its BMC knows it and takes the node's login. */
export function reachMachine(state: State, node: BaremetalNode): Machine {
  const missing = missingBmcAddress(node);
  if (missing) fail(missing);
  const { redfish_address, redfish_system_id, redfish_username, redfish_password } = node.driver_info;
  const path = typeof redfish_system_id === 'string' ? redfish_system_id : SYSTEMS_PATH;
  const url = `${String(redfish_address)}${path}`;
  if (redfish_username !== BMC_LOGIN.username || redfish_password !== BMC_LOGIN.password) {
    failInRedfish(`HTTP GET ${url} returned code 401. Base.1.0.GeneralError: Wrong user name or password`);
  }
  const id = new RegExp(`^${SYSTEMS_PATH}/([^/]+)/?$`).exec(path)?.[1];
  if (!id || id.includes('missing')) failInRedfish(`Resource ${url} not found`);
  return machineWithId(state.machines, id);
}

export const powerStateOf = ({ power }: Machine): string => (power === 'On' ? 'power on' : 'power off');

export function verifyMachine(state: State, node: BaremetalNode): void {
  node.power_state = powerStateOf(reachMachine(state, node));
  node.boot_mode = 'uefi';
  node.properties.vendor ??= 'Lab';
}

export function inspectMachine({ state, now }: Cloud, node: BaremetalNode): void {
  const { id } = reachMachine(state, node);
  const { capabilities } = node.properties;
  const others =
    typeof capabilities === 'string' ? capabilities.split(',').filter((one) => /^(?!boot_mode:)./.test(one)) : [];
  Object.assign(node.properties, INSPECTED, { capabilities: ['boot_mode:uefi', ...others].join(',') });
  for (const address of machineMacs(id)) {
    if (where(state.baremetalPorts, (port) => port.address === address).length > 0) continue;
    const port = { uuid: randomUUID(), address, node_uuid: node.uuid, pxe_enabled: true, extra: {}, internal_info: {} };
    state.baremetalPorts.set(port.uuid, { ...port, created_at: timestamp(now, '+00:00') });
  }
}

/** `verb` is a target of `PUT states/power`. A `deaf` machine may stay as it is. */
export function switchMachine(machine: Machine, verb: string): void {
  if (verb === 'soft rebooting') return resetMachine(machine, 'GracefulRestart');
  if (verb !== 'power on' && machine.power === 'On') {
    resetMachine(machine, verb === 'soft power off' ? 'GracefulShutdown' : 'ForceOff');
  }
  if (['power on', 'rebooting'].includes(verb) && machine.power === 'Off') resetMachine(machine, 'On');
}
