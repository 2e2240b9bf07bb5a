/** Machines for Ironic's `redfish` driver, behind the lab's BMC or in the simulator. */
import assert from 'node:assert/strict';
import { BMC_LOGIN, machineMacs, type MachineReport, SYSTEMS_PATH } from '../../simulator/ironic/machines.js';
import { randomHex } from './cloud-accounts.js';
import { parseBody, send } from './cloud-http.js';
import { labBmcUrl } from './cloud-target.js';
import type { TestCloud } from './cloud.js';

export type RedfishMachine = ReturnType<typeof redfishMachine>;

/**
 * A machine that no other test has, powered off. Words in `stem` make it faulty: a `frozen` one accepts BIOS settings
 * and never applies them, a `deaf` one ignores soft power requests, and a `missing` one is unknown to its BMC.
 */
export function redfishMachine({ simulator }: TestCloud, stem: string) {
  const id = `${stem}-${randomHex(6)}`;
  // The simulator connects to no BMC, so any address will do.
  const address = simulator?.url ?? labBmcUrl();
  return {
    driverInfo: {
      redfish_address: address,
      redfish_system_id: `${SYSTEMS_PATH}/${id}`,
      redfish_username: BMC_LOGIN.username,
      redfish_password: BMC_LOGIN.password,
    },
    bootMac: machineMacs(id)[0],
    /** What the BMC holds, whatever Ironic believes. */
    read: async () => simulator?.machine(id) ?? readFromBmc(address, id),
  };
}

async function readFromBmc(address: string, id: string) {
  const authorization = `Basic ${btoa(`${BMC_LOGIN.username}:${BMC_LOGIN.password}`)}`;
  const { status, body } = await send(`${address}/lab/${id}`, 'GET', { authorization });
  assert.equal(status, 200, body.toString());
  return parseBody(body) as MachineReport;
}
