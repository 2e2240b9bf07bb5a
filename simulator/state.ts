import type { Volume } from './cinder/records.js';
import type { Image } from './glance/records.js';
import type { Machine } from './ironic/machines.js';
import type { BaremetalPort, BaremetalNode } from './ironic/records.js';
import type { ApplicationCredential, Project, Token, User } from './keystone/records.js';
import type { FloatingIp, Network, Port, Router, SecurityGroup, Subnet } from './neutron/records.js';
import type { ComputeHost, Flavor, Keypair, Server, ServerGroup } from './nova/records.js';
import type { Balancer, BalancerListener, BalancerMember, BalancerPool } from './octavia/records.js';

export type JobKind =
  | 'record-server'
  | 'place-server'
  | 'spawn-server'
  | 'power-server'
  | 'finish-change'
  | 'destroy-server'
  | 'settle-attachment'
  | 'fill-volume'
  | 'extend-volume'
  | 'destroy-volume'
  | 'step-node'
  | 'settle-balancer';

/** Work that the cloud does after it has answered. A job is data rather than a timer, so it survives a restart. */
export interface Job {
  kind: JobKind;
  id: string;
  at: number;
}

export interface Tables {
  projects: Map<string, Project>;
  users: Map<string, User>;
  credentials: Map<string, ApplicationCredential>;
  tokens: Map<string, Token>;
  images: Map<string, Image>;
  flavors: Map<string, Flavor>;
  computeHosts: Map<string, ComputeHost>;
  servers: Map<string, Server>;
  deletedServers: Map<string, Server>;
  userData: Map<string, string>;
  keypairs: Map<string, Keypair>;
  serverGroups: Map<string, ServerGroup>;
  networks: Map<string, Network>;
  subnets: Map<string, Subnet>;
  ports: Map<string, Port>;
  routers: Map<string, Router>;
  securityGroups: Map<string, SecurityGroup>;
  floatingIps: Map<string, FloatingIp>;
  volumes: Map<string, Volume>;
  nodes: Map<string, BaremetalNode>;
  baremetalPorts: Map<string, BaremetalPort>;
  /** The hardware behind `redfish` nodes, by system id. It outlives them. */
  machines: Map<string, Machine>;
  balancers: Map<string, Balancer>;
  balancerListeners: Map<string, BalancerListener>;
  balancerPools: Map<string, BalancerPool>;
  balancerMembers: Map<string, BalancerMember>;
  /** Limits that differ from the defaults, by `service/project`. */
  quotas: Map<string, Record<string, number>>;
}

export interface State extends Tables {
  /** Ordered by time. */
  jobs: Job[];
  /** Fault messages for the builds that are to fail next. */
  buildFailures: string[];
  counters: { requests: number; serversCreated: number };
}

export function emptyState(): State {
  return {
    projects: new Map(),
    users: new Map(),
    credentials: new Map(),
    tokens: new Map(),
    images: new Map(),
    flavors: new Map(),
    computeHosts: new Map(),
    servers: new Map(),
    deletedServers: new Map(),
    userData: new Map(),
    keypairs: new Map(),
    serverGroups: new Map(),
    networks: new Map(),
    subnets: new Map(),
    ports: new Map(),
    routers: new Map(),
    securityGroups: new Map(),
    floatingIps: new Map(),
    volumes: new Map(),
    nodes: new Map(),
    baremetalPorts: new Map(),
    machines: new Map(),
    balancers: new Map(),
    balancerListeners: new Map(),
    balancerPools: new Map(),
    balancerMembers: new Map(),
    quotas: new Map(),
    jobs: [],
    buildFailures: [],
    counters: { requests: 0, serversCreated: 0 },
  };
}

export function insert<Row extends { id: string }>(table: Map<string, Row>, row: Row): Row {
  table.set(row.id, row);
  return row;
}

export function where<Row>(table: Map<string, Row>, test: (row: Row) => boolean): Row[] {
  const rows: Row[] = [];
  for (const row of table.values()) if (test(row)) rows.push(row);
  return rows;
}
