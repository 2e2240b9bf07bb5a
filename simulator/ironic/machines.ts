/** The machines behind the `redfish` driver. They behave as those of the lab's BMC, test/lab/redfish_bmc.py. */
import { createHash } from 'node:crypto';

export type BiosValues = Record<string, string | number>;

export interface RaidVolume {
  raidLevel: string;
  sizeGb: number;
}

/** What a machine's BMC holds. */
export interface MachineReport {
  bios: BiosValues;
  volumes: RaidVolume[];
  /** How many times it has been powered on or restarted. */
  boots: number;
  /** How many requests to change something its BMC has had. */
  writes: number;
  power: 'On' | 'Off';
}

export interface Machine extends MachineReport {
  id: string;
  volumes: (RaidVolume & { id: string })[];
  volumesMade: number;
  /** Settings that take effect at the next boot. */
  pendingBios: BiosValues;
}

export const SYSTEMS_PATH = '/redfish/v1/Systems';
export const BMC_LOGIN = { username: 'lab', password: 'lab' };
export const DRIVES = { count: 4, sizeGb: 960 };
export const FACTORY_BIOS: BiosValues = {
  LogicalProc: 'Enabled',
  SriovGlobalEnable: 'Disabled',
  NumCores: 16,
  SerialNumber: 'LAB1',
};

const POWER_AFTER = { On: 'On', ForceOff: 'Off', GracefulShutdown: 'Off', GracefulRestart: 'On' } as const;

/** A machine exists once it is asked for. */
export function machineWithId(machines: Map<string, Machine>, id: string): Machine {
  const fresh: Machine = {
    id,
    bios: { ...FACTORY_BIOS },
    pendingBios: {},
    volumes: [],
    volumesMade: 0,
    boots: 0,
    writes: 0,
    power: 'Off',
  };
  if (!machines.has(id)) machines.set(id, fresh);
  return machines.get(id) ?? fresh;
}

export function machineReport({ bios, volumes, boots, writes, power }: Machine): MachineReport {
  return {
    bios: { ...bios },
    volumes: volumes.map(({ raidLevel, sizeGb }) => ({ raidLevel, sizeGb })),
    boots,
    writes,
    power,
  };
}

export function machineMacs(id: string): [string, string] {
  const stem = createHash('sha256').update(id).digest('hex').slice(0, 8).replace(/../g, ':$&');
  return [`52${stem}:00`, `52${stem}:01`];
}

export function resetMachine(machine: Machine, kind: keyof typeof POWER_AFTER): void {
  machine.writes++;
  if ((machine.id.includes('deaf') && kind.startsWith('Graceful')) || kind === machine.power) return;
  machine.power = POWER_AFTER[kind];
  if (machine.power === 'Off') return;
  machine.boots++;
  if (machine.id.includes('frozen')) return;
  Object.assign(machine.bios, machine.pendingBios);
  machine.pendingBios = {};
}
