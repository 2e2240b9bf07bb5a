import type { SearchAttributeUpdatePair } from '@temporalio/common';
import { patched, setCurrentDetails, upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { describePools } from '../../model/lease.js';
import type { AnyStatus, LeaseStatus } from '../../model/status.js';
import { nameSome, withoutControls } from '../../model/text.js';
import { canonicalJson } from '../../protocol/fingerprint.js';
import type { Memo } from '../../protocol/memo.js';
import { SEARCH_ATTRIBUTES } from '../../protocol/search-attributes.js';

/** Shows a resource in Temporal. Each upsert is an event, so only what changed is sent. */
export function publish(status: AnyStatus, memo: Memo): void {
  publishSearchAttributes(status, memo.pin?.scope ?? memo.lease?.grant?.scope);
  publishMemo(memo);
  setCurrentDetails(describeStatus(status));
}

function publishSearchAttributes(status: AnyStatus, scope: string | undefined): void {
  const keys = SEARCH_ATTRIBUTES;
  const wanted: SearchAttributeUpdatePair[] = [
    { key: keys.kind, value: status.kind },
    { key: keys.cloud, value: status.cloud === '' ? null : status.cloud },
    { key: keys.phase, value: status.phase },
    { key: keys.reason, value: status.problem?.reason ?? null },
    { key: keys.pool, value: status.kind === 'Pool' ? status.name : (status.pool ?? null) },
    { key: keys.scope, value: scope ?? null },
    { key: keys.paused, value: status.paused || null },
  ];
  const current = workflowInfo().typedSearchAttributes;
  const changed = wanted.filter(({ key, value }) => (current.get(key) ?? null) !== value);
  if (changed.length > 0) upsertSearchAttributes(changed);
}

function publishMemo({ pin, hold, owns, node, lease, listing }: Memo): void {
  const current = workflowInfo().memo ?? {};
  const changed = Object.entries({ pin, hold, owns, node, lease, listing })
    .filter(([key, value]) => canonicalJson(value) !== canonicalJson(current[key]))
    // A wrong no only puts the listing off until the next change, so this needs no second guard.
    .filter(([key]) => key !== 'listing' || patched('listing'))
    // Send a copy. Otherwise the next change to the live object would look as if it had been sent already.
    .map(([key, value]): [string, unknown] => [key, JSON.parse(canonicalJson(value))]);
  if (changed.length > 0) upsertMemo(Object.fromEntries(changed));
}

function oneLine(text: string): string {
  return withoutControls(text.replace(/\s+/g, ' '));
}

/** Text from a user or a cloud, as a code span: the one place where Markdown makes no links, images or markup. */
export function verbatim(text: string): string {
  return `\`${oneLine(text).replaceAll('`', "'")}\``;
}

/** Muster's own sentences quote users' names too. Escaping leaves a sentence readable, and an invisible joiner breaks up URLs. */
function escaped(text: string): string {
  return oneLine(text)
    .replace(/[\\`*_[\]<>&|~#!]/g, '\\$&')
    .replace(/(:)(?=\/\/)|(www)(?=\.)|(@)/gi, '$&\u2060');
}

/** The workflow's "current details" in the Temporal UI, in Markdown. */
export function describeStatus(status: AnyStatus): string {
  const { problem, replicas } = status;
  const counts = (entries: object): string =>
    Object.entries(entries)
      .map(([name, count]) => `${count} ${name}`)
      .join(', ');
  const lines: [string, string | undefined][] = [
    ['Phase', `${status.phase}${status.paused ? ' (paused: send resume to go on)' : ''}`],
    ['Protected', status.protected && 'Cancel only pauses it, and the delete signal is refused'],
    ['Members', replicas && counts(replicas)],
    ['Waiting leases', status.waitingLeases?.toString()],
    ['Held by', status.lease],
    ...(status.kind === 'Lease' ? leaseLines(status) : []),
    ['Problem', problem && `${problem.reason}: ${escaped(problem.message)}`],
    ['The cloud said', problem?.fault && verbatim(problem.fault)],
    ['Remedy', problem && escaped(problem.remedy)],
    ['Next attempt', readableTime(problem?.nextAttemptAt)],
    ['Failed server kept until', readableTime(status.keptUntil)],
    ['Failures', counts(status.failures)],
    ['Request', problem?.requestId && verbatim(problem.requestId)],
    ['Doing', status.step],
    ['Server', status.serverId && verbatim(status.serverId)],
    ['Addresses', status.addresses?.map(({ address }) => verbatim(address)).join(', ')],
    ['Drift', status.drift?.map(({ key, found }) => `${verbatim(key)} is ${verbatim(found)}`).join(', ')],
    ['Node', status.nodeUuid && verbatim(status.nodeUuid)],
    ['Provision state', status.provisionState && verbatim(status.provisionState)],
    ['Power', status.powerState && verbatim(status.powerState)],
  ];
  // Paragraphs, as the UI wraps a long list item under its bullet.
  return lines.flatMap(([label, text]) => (text ? [`**${label}:** ${text}`] : [])).join('\n\n');
}

const MACHINES_SHOWN = 20;

function leaseLines({ count, pools, machines, expiresAt, ended }: LeaseStatus): [string, string | undefined][] {
  const shown = machines.map(({ name, addresses }) =>
    [name, ...addresses.map(({ address }) => verbatim(address))].join(' '),
  );
  return [
    ['Asked for', `${count} of ${describePools(pools)}`],
    ['Machines', nameSome(shown, MACHINES_SHOWN)],
    ended ? ['Ended', ended] : ['Expires', readableTime(expiresAt) ?? 'never'],
  ];
}

function readableTime(iso: string | undefined): string | undefined {
  return iso?.replace('T', ' ').replace(/\.\d+Z$/, ' UTC');
}
