// An inventory as Ansible, ssh and Prometheus read it. Each has a syntax that a cloud's names must not reach.
import { isIPv6 } from 'node:net';
import type { InventoryEntry } from '../../client/index.js';
import { printable, toJson } from './terminal.js';
import { NOT_TEXT } from './yaml.js';

export type Reachable = InventoryEntry & { address: string };

type Warn = (warning: string) => void;

const EVERY_SERVER = 'muster_servers';

/** Holds no text from a cloud: a server's name is a DNS label, and its address has been checked. */
export function renderSshConfig(servers: Reachable[]): string[] {
  return servers.flatMap(({ name, address }) => [`Host ${name}`, `  HostName ${address}`]);
}

/** For Ansible's `yaml` inventory plugin. */
export function renderAnsible(servers: Reachable[], warn: Warn): string[] {
  const hosts = servers.flatMap((server) => [
    `    "${server.name}":`,
    ...Object.entries(hostVariablesOf(server)).flatMap(([key, value]) =>
      value === undefined ? [] : `      ${key}: ${ansibleValue(value)}`,
    ),
  ]);
  const names = identifiersFor(servers.flatMap(groupsOf), 'group', warn);
  const groups = new Map<string, string[]>([...names.values()].sort().map((name) => [name, []]));
  for (const server of servers)
    for (const group of groupsOf(server)) groups.get(names.get(group) ?? '')?.push(`    "${server.name}":`);
  return [[EVERY_SERVER, hosts] as const, ...groups].flatMap(([group, lines]) => [
    `${group}:`,
    lines.length > 0 ? '  hosts:' : '  hosts: {}',
    ...lines,
  ]);
}

function hostVariablesOf(server: Reachable): Record<string, Value | undefined> {
  return {
    ansible_host: server.address,
    muster_cloud: server.cloud,
    muster_pool: server.pool,
    muster_zone: server.zone,
    muster_image: server.image,
    muster_flavor: server.flavor,
    muster_server_id: server.serverId,
    muster_lease: server.lease,
    muster_labels: server.labels,
    muster_addresses: server.addresses.map(({ address, network, type }) => ({ address, network, type })),
  };
}

function groupsOf({ cloud, pool, zone, labels }: Reachable): string[] {
  const places = Object.entries({ cloud, pool, zone }).flatMap(([kind, name]) => (name ? `${kind} ${name}` : []));
  return [...places, ...Object.entries(labels).map(([key, value]) => `label ${key}=${value}`)];
}

type Value = string | Value[] | { [key: string]: Value };

/** Every string is quoted, as Ansible's YAML takes `no` for false and some IPv6 addresses for numbers. */
function ansibleValue(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(ansibleValue).join(', ')}]`;
  if (typeof value === 'object')
    return `{${Object.entries(value)
      .map(([key, each]) => `${quoted(key)}: ${ansibleValue(each)}`)
      .join(', ')}}`;
  // Ansible would run a `{{ }}` in any other string, on the operator's machine.
  return /^[\w.:/@ -]*$/.test(value) ? quoted(value) : `!unsafe ${quoted(value)}`;
}

function quoted(text: string): string {
  return JSON.stringify(asText(text));
}

/** For `file_sd_configs`. A server's state is no label, as each change of a label starts new series. */
export function renderPrometheus(servers: Reachable[], port: number, warn: Warn): string[] {
  const keys = servers.flatMap(({ labels }) => Object.keys(labels).map((key) => `label ${key}`));
  const names = identifiersFor(keys, 'label', warn);
  const groups = servers.map(({ address, name, cloud, pool, zone, labels }) => {
    const all: [string | undefined, string | undefined][] = [
      ...Object.entries({ server: name, cloud, pool, zone }),
      ...Object.entries(labels).map(([key, value]): [string | undefined, string] => [names.get(`label ${key}`), value]),
    ];
    return {
      targets: [`${isIPv6(address) ? `[${address}]` : address}:${port}`],
      labels: Object.fromEntries(all.flatMap(([key, value]) => (key && value ? [[key, asText(value)]] : []))),
    };
  });
  return [toJson(groups, 2)];
}

/**
 * A name of letters, digits and underscores for each text, such as `zone_az_1` for "zone az-1".
 * Texts that would share a name get none: a play for one of the groups would run on the other too.
 */
function identifiersFor(texts: string[], what: string, warn: Warn): Map<string, string> {
  const meanings = new Map<string, string[]>();
  for (const text of new Set(texts)) {
    const name = text.replace(/\P{ASCII}/gu, (it) => `u${it.codePointAt(0)?.toString(16)}`).replace(/\W/g, '_');
    meanings.set(name, [...(meanings.get(name) ?? []), text]);
  }
  const names = new Map<string, string>();
  for (const [name, meant] of meanings) {
    if (meant.length > 1) warn(printable(`The ${what} ${name} is left out, as it would mean ${meant.join(' and ')}.`));
    else for (const text of meant) names.set(text, name);
  }
  return names;
}

/** Half of a surrogate pair would make Ansible refuse the whole file. */
function asText(text: string): string {
  return printable(text)
    .replace(NOT_TEXT, '')
    .replace(/\p{Cs}/gu, '\ufffd');
}
