import type { ComponentChildren, JSX } from 'preact';
import { poolRef } from '../../model/ref.js';
import type { Resource } from '../snapshot.js';
import { LabelList, Phase, RefLink, RefLinks, Section, useFirst } from './parts.js';
import { When } from './time.js';
import { joined, number } from './words.js';

type Column = [title: string, cell: (resource: Resource) => ComponentChildren];

const NAME: Column = ['Name', ({ ref, name }) => <RefLink to={ref}>{name}</RefLink>];
const PHASE: Column = ['Phase', (resource) => <Phase of={resource} />];
const CLOUD: Column = ['Cloud', ({ cloud }) => cloud];
const LABELS: Column = ['Labels', ({ labels }) => labels && <LabelList labels={labels} />];
const NOTE: Column = [
  'Note',
  ({ phase, problem, step, drifted }) =>
    joined([problem?.reason ?? (phase !== 'Ready' && step), drifted && `drifted in ${drifted.join(', ')}`]),
];

const LEASE_COLUMNS: Column[] = [
  NAME,
  PHASE,
  ['Asked for', ({ terms }) => terms && `${terms.count} of ${terms.pools.map(poolRef).join(' or ')}`],
  ['Holds', ({ terms }) => terms?.machines[0] && <RefLinks refs={terms.machines} most={3} />],
  [
    'Waits because',
    ({ phase, problem }) => phase === 'Waiting' && (problem?.message ?? 'Its machines are not ready yet.'),
  ],
  ['Expires', ({ terms }) => (terms?.expiresAt ? <When at={terms.expiresAt} ahead /> : 'never')],
];

const SERVER_COLUMNS: Column[] = [
  NAME,
  PHASE,
  NOTE,
  ['Addresses', ({ addresses }) => addresses?.join(', ')],
  CLOUD,
  ['Built from', ({ image, flavor, zone }) => joined([image, flavor, zone])],
  ['Created', ({ createdAt }) => createdAt && <When at={createdAt} />],
  LABELS,
];

const HOST_COLUMNS: Column[] = [
  NAME,
  PHASE,
  NOTE,
  ['In Ironic', ({ provisionState, powerState }) => joined([provisionState, powerState])],
  CLOUD,
  ['Image', ({ image }) => image],
  LABELS,
];

export function Leases({ leases }: { leases: Resource[] }): JSX.Element {
  const waiting = leases.filter(({ phase }) => phase === 'Waiting').length;
  const held = leases.filter(({ terms }) => terms?.machines.length).length;
  const note = joined([waiting && `${number(waiting)} waiting, oldest first`, held && `${number(held)} granted`]);
  return <Table title="Leases" note={note} columns={LEASE_COLUMNS} rows={leases} />;
}

export function Servers({ servers }: { servers: Resource[] }): JSX.Element {
  return <Table title="Servers" note={readyOf(servers)} columns={SERVER_COLUMNS} rows={servers} />;
}

export function Hosts({ hosts }: { hosts: Resource[] }): JSX.Element {
  return <Table title="Hosts" note={readyOf(hosts)} columns={HOST_COLUMNS} rows={hosts} />;
}

function readyOf(all: Resource[]): string {
  return `${number(all.filter(({ phase }) => phase === 'Ready').length)} of ${number(all.length)} ready`;
}

function Table(props: { title: string; note: string; columns: Column[]; rows: Resource[] }): JSX.Element {
  const [rows, more] = useFirst(props.rows, 15);
  const columns = props.columns.filter(([, cell]) => rows.some(cell));
  return (
    <Section title={props.title} note={props.note}>
      <div class="card table">
        <table>
          <thead>
            <tr>
              {columns.map(([title]) => (
                <th key={title}>{title}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr key={row.ref}>
                {columns.map(([title, cell]) => (
                  <td key={title} data-title={title}>
                    {cell(row) || undefined}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {more}
    </Section>
  );
}
