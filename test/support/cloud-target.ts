import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { type ServiceName, type Simulator, type SimulatorOptions, startSimulator } from '../../simulator/index.js';
import { Session } from './cloud-session.js';

const API_PROCESSES = {
  identity: 'keystone',
  compute: 'nova-api',
  image: 'glance',
  network: 'neutron',
  volume: 'cinder-api',
  baremetal: 'ironic',
} as const;
type Api = keyof typeof API_PROCESSES;

/** An API by its type, or a process by its name. Without `nova-conductor` or `nova-compute`, servers stay in BUILD. */
export type Stoppable = Api | ServiceName;

const processOf = (service: Stoppable) => API_PROCESSES[service as Api] ?? (service as ServiceName);

/** What differs between the lab and the simulator. All else is done through their APIs. */
export interface Target {
  authUrl: string;
  /** The seeded admin of the whole cloud. */
  root: Session;
  /** The same user with system scope, which alone sees all of Ironic. */
  system: Session;
  simulator?: Simulator;
  stop(service: Stoppable): Promise<unknown>;
  start(service: Stoppable): Promise<unknown>;
  wipeIronic(): Promise<unknown>;
  reportMembers: (...args: Parameters<Simulator['reportMembers']>) => Promise<unknown>;
}

const ROOT = { username: 'admin', password: 'admin', projectName: 'admin' };
export const LAB_SCRIPT = fileURLToPath(new URL('../lab/lab', import.meta.url));

let lab: Promise<Target> | undefined;

/** The running lab. All tests of a process share its admin's login. */
export function labTarget() {
  return (lab ??= findLab());
}

const labFolder = () => process.env.LAB_DIR || join(tmpdir(), 'openstack-lab');

async function labClouds() {
  const folder = labFolder();
  const clouds = await readFile(join(folder, 'clouds.yaml'), 'utf8').catch((cause) => {
    throw new Error(`No lab in ${folder}. Run this through test/lab/run-suite, or set LAB_DIR.`, { cause });
  });
  return parse(clouds).clouds;
}

export const labBmcUrl = () => readFileSync(join(labFolder(), 'bmc-url'), 'utf8').trim();

/** The lab's Ironic without Keystone. All tests share it, and nothing sweeps it. `login` is part of a clouds.yaml entry. */
export async function labStandaloneIronic() {
  const { baremetal_endpoint_override: endpoint, ...login } = (await labClouds())['lab-standalone'];
  return { endpoint, login } as { endpoint: string; login: { auth_type: string; auth?: Record<string, string> } };
}

async function findLab(): Promise<Target> {
  const folder = labFolder();
  const authUrl: string = (await labClouds())['lab-admin'].auth.auth_url;
  const run = (...args: string[]) =>
    promisify(execFile)(LAB_SCRIPT, args, { env: { ...process.env, LAB_DIR: folder } });
  return {
    authUrl,
    root: new Session(authUrl, ROOT),
    system: new Session(authUrl, ROOT, 'system'),
    stop: (service) => run('stop', processOf(service)),
    start: (service) => run('start', processOf(service)),
    wipeIronic: () => run('wipe-ironic'),
    reportMembers: (id, report) => run('heartbeat', id, ...Object.entries(report).map((pair) => pair.join('='))),
  };
}

export async function simulatorTarget(options: SimulatorOptions): Promise<Target> {
  const simulator = await startSimulator(options);
  return {
    authUrl: simulator.authUrl,
    root: new Session(simulator.authUrl, ROOT),
    system: new Session(simulator.authUrl, ROOT, 'system'),
    simulator,
    stop: async (service) => simulator.stop(processOf(service)),
    start: async (service) => simulator.start(processOf(service)),
    wipeIronic: async () => simulator.wipeIronic(),
    reportMembers: async (id, report) => simulator.reportMembers(id, report),
  };
}
