import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { cinderApi } from './cinder/api.js';
import { volumeJobs } from './cinder/volumes.js';
import { Cloud } from './cloud.js';
import { cloudsYaml } from './clouds-yaml.js';
import { glanceApi } from './glance/api.js';
import { gateway } from './http/gateway.js';
import type { IronicAuth } from './ironic/access.js';
import { ironicApi } from './ironic/api.js';
import { failWorkInFlight, nodeJobs } from './ironic/conductor.js';
import { machineReport, machineWithId, type MachineReport } from './ironic/machines.js';
import { keystoneApi } from './keystone/api.js';
import { SERVICE_TYPES } from './keystone/catalog.js';
import { neutronApi } from './neutron/api.js';
import { novaApi } from './nova/api.js';
import { serverJobs } from './nova/lifecycle.js';
import { computeUsage } from './nova/quota.js';
import { attachmentJobs } from './nova/volume-attachments.js';
import { watchServers, type ServerHooks } from './nova/watch.js';
import { octaviaApi } from './octavia/api.js';
import { balancerJobs, reportHealth, type MemberReport } from './octavia/worker.js';
import { addImage, seed } from './seed.js';
import { SERVICE_NAMES, type ServiceName } from './services.js';
import { readState, StateWriter } from './state-file.js';
import { emptyState } from './state.js';

/** Longer than clients keep an idle connection, so that no request is sent on a connection that is just closing. */
const KEEP_ALIVE_MS = 120_000;

export interface SimulatorOptions {
  /** The name or address that the simulator listens on, and puts in its catalog. 127.0.0.1 by default. */
  host?: string;
  /** By default, any free port. */
  port?: number;
  /** The time from a server's create request until it is ACTIVE. 300 by default. */
  bootMs?: number;
  /** The time from a delete request until the server or volume is gone. 50 by default. */
  deleteMs?: number;
  /** How long each of Ironic's steps locks a node, in addition to the node's `lab_delay`. 50 by default. */
  ironicStepMs?: number;
  /** Keeps the whole cloud in this file, and resumes from the file if it exists. */
  stateFile?: string;
  /** Takes Ironic out of the catalog and serves it without Keystone, as the cloud `sim-ironic`. */
  ironicAuth?: IronicAuth;
}

export interface SimulatorStats {
  /** How many requests all services have answered so far. */
  requests: number;
  serversCreated: number;
  servers: number;
  coresUsed: number;
  nodes: number;
}

export interface Simulator {
  readonly url: string;
  readonly authUrl: string;
  cloudsYaml(): string;
  /**
   * Stops one service.
   * - A stopped API drops connections. Stopping Ironic also fails its operations in progress.
   * - Without `nova-conductor`, new servers stay in BUILD and use no quota.
   * - Without `nova-compute`, new servers stay in BUILD and do use quota, and deletes don't finish.
   */
  stop(service: ServiceName): void;
  start(service: ServiceName): void;
  /** Ironic forgets every node and port. */
  wipeIronic(): void;
  /** The next `count` builds to finish end in ERROR with this fault. Replaces the effect of any earlier call. */
  failNextBuilds(count: number, message?: string): void;
  /** Adds a public, active image and returns its id. */
  addImage(name: string): string;
  /** Sets the boot time of servers that are created from now on. */
  setBootMs(ms: number): void;
  /** Calls the hooks as servers boot and go, until the simulator is closed. */
  watchServers(hooks: ServerHooks): void;
  /** Gives Octavia a report from a load balancer's health monitor, by the members' addresses. */
  reportMembers(balancerId: string, report: MemberReport): void;
  /** What the BMC of a `redfish` node holds, by the last part of its `redfish_system_id`. */
  machine(systemId: string): MachineReport;
  hasServer(id: string): boolean;
  stats(): SimulatorStats;
  close(): Promise<void>;
}

export async function startSimulator(options: SimulatorOptions = {}): Promise<Simulator> {
  const {
    host = '127.0.0.1',
    port = 0,
    bootMs = 300,
    deleteMs = 50,
    ironicStepMs = 50,
    stateFile,
    ironicAuth,
  } = options;
  const saved = stateFile === undefined ? undefined : readState(stateFile);
  const state = saved ?? emptyState();
  const jobs = { ...serverJobs, ...attachmentJobs, ...volumeJobs, ...nodeJobs, ...balancerJobs };
  const cloud = new Cloud(state, { bootMs, deleteMs, ironicStepMs }, jobs);
  if (!saved) seed(cloud);
  const writer = stateFile === undefined ? undefined : new StateWriter(stateFile, state);
  writer?.write();

  const keystone = keystoneApi(SERVICE_TYPES.filter((type) => type !== 'baremetal' || !ironicAuth));
  const apis = [keystone, novaApi, glanceApi, neutronApi, cinderApi, ironicApi(ironicAuth), octaviaApi];
  const listener = gateway(cloud, host, apis, () => writer?.writeSoon());
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, listener);
  await once(server.listen(port, host), 'listening');
  const url = `http://${host}:${(server.address() as AddressInfo).port}`;
  const closing = new AbortController();

  /** Makes a change from outside the API. The jobs that were due before the change run first. */
  function afterCatchingUp<T>(change: () => T): T {
    cloud.catchUp();
    writer?.writeSoon();
    return change();
  }

  return {
    url,
    authUrl: `${url}/identity/v3`,
    cloudsYaml: () => cloudsYaml(url, ironicAuth),
    stop: (service) =>
      afterCatchingUp(() => {
        cloud.stop(requireKnownService(service));
        if (service === 'ironic') failWorkInFlight(cloud);
      }),
    start: (service) => afterCatchingUp(() => cloud.start(requireKnownService(service))),
    wipeIronic: () =>
      afterCatchingUp(() => {
        failWorkInFlight(cloud);
        state.nodes.clear();
        state.baremetalPorts.clear();
        cloud.start('ironic');
      }),
    failNextBuilds: (count, message = 'Build of instance aborted: the hypervisor failed to start the guest.') =>
      afterCatchingUp(() => {
        state.buildFailures = Array.from({ length: count }, () => message);
      }),
    addImage: (name) => afterCatchingUp(() => addImage(cloud, name).id),
    setBootMs(ms) {
      cloud.timing.bootMs = ms;
    },
    watchServers: (hooks) => watchServers(cloud, hooks, closing.signal),
    reportMembers: (balancerId, report) => afterCatchingUp(() => reportHealth(state, balancerId, report)),
    machine: (systemId) => afterCatchingUp(() => machineReport(machineWithId(state.machines, systemId))),
    hasServer: (id) => afterCatchingUp(() => state.servers.has(id)),
    stats() {
      cloud.catchUp();
      const coresUsed = computeUsage(state).cores;
      return { ...state.counters, servers: state.servers.size, coresUsed, nodes: state.nodes.size };
    },
    async close() {
      closing.abort();
      if (!server.listening) return;
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
      writer?.write();
    },
  };
}

function requireKnownService(service: ServiceName): ServiceName {
  if (SERVICE_NAMES.includes(service)) return service;
  throw new Error(`The simulator has no service "${service}". It has ${SERVICE_NAMES.join(', ')}.`);
}
