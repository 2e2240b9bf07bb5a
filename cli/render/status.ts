import type { Explanation, LeaseExplanation, LeaseStatus } from '../../client/index.js';
import { describePools } from '../../model/lease.js';
import type { AnyStatus, ConsoleLog, Hardware, StoryEntry } from '../../model/status.js';
import { ago, describeDrift, describeLabels, describeReplicas, detailOf, fromNow, phaseOf } from './phrases.js';
import { indent, table } from './table.js';
import { colorsFor } from './terminal.js';

const colors = colorsFor(process.stdout);

export function renderStatus(status: AnyStatus): string[] {
  const { problem, replicas, createdAt, keptUntil, addresses = [], drift = [], parts = [], warnings = [] } = status;
  const failures = Object.entries(status.failures).map(([reason, count]) => `${reason} ${count}`);
  const facts: [string, string | undefined][] = [
    ['Cloud', status.cloud],
    ['Pool', status.pool && `pool/${status.pool}`],
    ['Labels', describeLabels(status.labels)],
    ['Protected', status.protected && (status.pool ? 'yes, by its pool' : 'yes')],
    ['Created', createdAt && `${toTheSecond(createdAt)} (${ago(createdAt)})`],
    ['Replicas', replicas && describeReplicas(replicas, status.waitingLeases)],
    ['Held by', status.lease],
    ...(status.kind === 'Lease' ? leaseFacts(status) : []),
    ['Step', status.step],
    ['Server', status.serverId],
    ...addresses.map(({ address, network, type }): [string, string] => ['Address', `${address} (${network}, ${type})`]),
    ['Image', status.image],
    ['Flavor', status.flavor],
    ['Zone', status.zone],
    ['Volume', status.volumeId],
    ...parts.map(({ kind, name, id, named }): [string, string] => [
      'Keeps',
      `${kind} ${name} (${id}${named ? ', not its own' : ''})`,
    ]),
    ...warnings.map((warning): [string, string] => [colors.yellow('Warning'), warning]),
    ...drift.map((each): [string, string] => [colors.yellow('Drift'), describeDrift(each)]),
    ['Node', status.nodeUuid],
    ['State', [status.provisionState, status.powerState].filter(Boolean).join(', ')],
    ['Hardware', status.hardware && describeHardware(status.hardware)],
    ['NICs', status.hardware?.nics.map(({ mac }) => mac).join(', ')],
    ['Failures', failures.join(', ')],
    ['Problem', problem && `${colors.red(problem.reason)}: ${problem.message}`],
    ['Fault', problem?.fault],
    ['Request', problem?.requestId],
    ['Since', problem && `${problem.since} (${ago(problem.since)})`],
    ['Kept until', keptUntil && `${toTheSecond(keptUntil)} (${fromNow(keptUntil)}); then the failed server is deleted`],
    ['Next try', problem?.nextAttemptAt && fromNow(problem.nextAttemptAt)],
    ['Remedy', problem?.remedy],
  ];
  const rows = facts.flatMap(([label, value]) => (value ? [[colors.dim(label), value]] : []));
  return [`${colors.bold(status.ref)}  ${phaseOf(status, colors)}`, ...indent(table(rows)), ...renderKept([status])];
}

function describeHardware({ cpus, architecture, memoryMb, diskGb }: Hardware): string {
  const memory = memoryMb && `${Math.round(memoryMb / 102.4) / 10} GiB of memory`;
  return [cpus && `${cpus} CPUs`, architecture, memory, diskGb && `${diskGb} GiB of disk`].filter(Boolean).join(', ');
}

function leaseFacts({ uid, count, pools, machines, expiresAt, ended }: LeaseStatus): [string, string | undefined][] {
  const expiry = expiresAt ? `${expiresAt} (${fromNow(expiresAt)})` : 'never';
  return [
    ['Uid', uid],
    ['Asked for', `${count} of ${describePools(pools)}`],
    ...machines.map(({ name, serverId, addresses }): [string, string] => [
      'Machine',
      [name, ...addresses.map(({ address }) => address), serverId].join('  '),
    ]),
    ended ? ['Ended', ended] : ['Expires', expiry],
  ];
}

export function renderExplanation({ status, story, console }: Explanation | LeaseExplanation): string[] {
  const rows = story.map((entry) => [colors.dim(toTheSecond(entry.at)), describeEntry(entry)]);
  return [...renderStatus(status), '', ...table(rows), ...(console ? ['', ...renderSavedConsole(console)] : [])];
}

function describeEntry({ text, reason, by, revision, changed = [] }: StoryEntry): string {
  const asked = [
    revision !== undefined && `revision ${revision}`,
    changed.length > 0 && `changed ${changed.join(', ')}`,
    by && `by ${by}`,
  ].filter(Boolean);
  const told = reason && !text.includes(reason) ? `${colors.red(reason)}: ${text}` : text;
  return asked.length > 0 ? `${told} ${colors.dim(`(${asked.join('; ')})`)}` : told;
}

function renderSavedConsole({ ref, serverId, at, lines }: ConsoleLog): string[] {
  const heading = `The console of ${ref} (${serverId}) when it failed, at ${toTheSecond(at)}`;
  // The bar keeps a machine's own words from passing for Muster's.
  return lines.length > 0
    ? [`${heading}:`, ...lines.map((line) => `  | ${line}`.trimEnd())]
    : [`${heading}, was empty.`];
}

function toTheSecond(time: string): string {
  return time.replace(/\.\d+Z$/, 'Z');
}

/** What a command did to each resource, and the resource's status afterwards. */
export function renderOutcomes(results: { ref: string; outcome: string; status?: AnyStatus }[]): string[] {
  const rows = results.map(({ ref, outcome, status }) => [
    ref,
    outcome,
    ...(status ? [phaseOf(status, colors), detailOf(status)] : []),
  ]);
  const statuses = results.flatMap(({ status }) => status ?? []);
  const warnings = statuses.flatMap((status) => (status.phase === 'Deleted' ? [] : (status.warnings ?? [])));
  return [...table(rows), ...warnings.map((text) => `${colors.yellow('Warning')}: ${text}`), ...renderKept(statuses)];
}

function renderKept(statuses: AnyStatus[]): string[] {
  const kept = statuses.flatMap((status) => status.kept ?? []);
  if (kept.length === 0) return [];
  const unlisted = statuses.reduce((sum, { keptUnlisted = 0 }) => sum + keptUnlisted, 0);
  const rows = table(kept.map(({ kind, name, id, note = '' }) => [kind, name, id, note]));
  return ['Left in the cloud:', ...indent(unlisted ? [...rows, `and ${unlisted} more, in the worker's log`] : rows)];
}
