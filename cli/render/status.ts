import type { Explanation, LeaseExplanation, LeaseStatus, Listed } from '../../client/index.js';
import { describePools } from '../../model/lease.js';
import type { AnyStatus } from '../../model/status.js';
import { ago, describeDrift, describeReplicas, detailOf, fromNow, phaseOf } from './phrases.js';
import { indent, table } from './table.js';
import { colorsFor } from './terminal.js';

const colors = colorsFor(process.stdout);

export function renderStatus(status: AnyStatus): string[] {
  const { problem, replicas, addresses = [], drift = [], parts = [], warnings = [] } = status;
  const failures = Object.entries(status.failures).map(([reason, count]) => `${reason} ${count}`);
  const facts: [string, string | undefined][] = [
    ['Cloud', status.cloud],
    ['Pool', status.pool && `pool/${status.pool}`],
    ['Replicas', replicas && describeReplicas(replicas, status.waitingLeases)],
    ['Held by', status.lease],
    ...(status.kind === 'Lease' ? leaseFacts(status) : []),
    ['Step', status.step],
    ['Server', status.serverId],
    ...addresses.map(({ address, network, type }): [string, string] => ['Address', `${address} (${network}, ${type})`]),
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
    ['Failures', failures.join(', ')],
    ['Problem', problem && `${colors.red(problem.reason)}: ${problem.message}`],
    ['Fault', problem?.fault],
    ['Request', problem?.requestId],
    ['Since', problem && `${problem.since} (${ago(problem.since)})`],
    ['Next try', problem?.nextAttemptAt && fromNow(problem.nextAttemptAt)],
    ['Remedy', problem?.remedy],
  ];
  const rows = facts.flatMap(([label, value]) => (value ? [[colors.dim(label), value]] : []));
  return [`${colors.bold(status.ref)}  ${phaseOf(status, colors)}`, ...indent(table(rows)), ...renderKept([status])];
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

export function renderList(listed: (Listed | LeaseStatus)[]): string[] {
  if (listed.length === 0) return [];
  const rows = listed.map((each) => [
    each.ref,
    each.cloud || '-',
    phaseOf(each, colors),
    (each.kind === 'Lease' ? each.problem?.reason : each.reason) ?? '-',
    detailOf(each),
  ]);
  return table([['REF', 'CLOUD', 'PHASE', 'REASON', 'DETAIL'].map(colors.dim), ...rows]);
}

export function renderExplanation({ status, story }: Explanation | LeaseExplanation): string[] {
  const rows = story.map(({ at, text, reason }) => [
    colors.dim(at.replace(/\.\d+Z$/, 'Z')),
    reason && !text.includes(reason) ? `${colors.red(reason)}: ${text}` : text,
  ]);
  return [...renderStatus(status), '', ...table(rows)];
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
