import type { JSX } from 'preact';
import type { Dimension, QuotaLine } from '../../model/quota.js';
import type { CloudQuota } from '../snapshot.js';
import { Section } from './parts.js';
import { When } from './time.js';
import { number } from './words.js';

const NAMES: Record<Dimension, string> = {
  instances: 'Servers',
  cores: 'Cores',
  ramMb: 'RAM, GiB',
  ports: 'Ports',
  floatingIps: 'Floating IPs',
  volumes: 'Volumes',
  gigabytes: 'Volumes, GiB',
  hosts: 'Hosts',
};

export function Quotas({ quotas, hasWorker }: { quotas: CloudQuota[]; hasWorker: boolean }): JSX.Element {
  return (
    <Section title="Quota" note="of each whole project">
      <div class="cards">
        {quotas.map((quota) => (
          <Quota key={quota.cloud} {...quota} hasWorker={hasWorker} />
        ))}
      </div>
    </Section>
  );
}

function Quota({ cloud, reading, isBehind, failure, hasWorker }: CloudQuota & { hasWorker: boolean }): JSX.Element {
  return (
    <article class="card quota" aria-label={`Quota of ${cloud}`}>
      <header>
        <h3>{cloud}</h3>
        {reading?.waiting ? <span class="tag">{number(reading.waiting)} waiting for room</span> : undefined}
        {reading && (
          <span class="dim aside">
            read <When at={reading.at} />
            {isBehind && ', and servers have changed since'}
          </span>
        )}
      </header>
      {failure && (
        <p class="warning">
          The last reading failed. {failure.message} {failure.nextStep}
        </p>
      )}
      {!reading && !failure && (
        <p class="dim">{hasWorker ? 'Asking the cloud…' : 'Only a worker can ask the cloud.'}</p>
      )}
      {reading && (
        <table>
          <thead>
            <tr>
              <td colSpan={2} />
              <th>
                <i class="used" /> Used
              </th>
              <th>
                <i class="reserved" /> Reserved
              </th>
              <th>Free</th>
            </tr>
          </thead>
          <tbody>
            {reading.lines.map((line) => (
              <Line key={line.dimension} {...line} />
            ))}
          </tbody>
        </table>
      )}
    </article>
  );
}

function Line({ dimension, limit, used, reserved }: QuotaLine & { dimension: Dimension }): JSX.Element {
  const amount = (value: number): string => number(dimension === 'ramMb' ? value / 1024 : value);
  const width = (value: number): string => `${(100 * value) / Math.max(limit ?? 0, used + reserved, 1)}%`;
  const free = limit === null ? undefined : Math.max(0, limit - used - reserved);
  return (
    <tr class={free === 0 ? 'full' : undefined}>
      <th scope="row">{NAMES[dimension]}</th>
      <td class="meter">
        {limit !== null && (
          <div title={`The limit is ${amount(limit)}`}>
            <i class="used" style={{ width: width(used) }} />
            <i class="reserved" style={{ width: width(reserved) }} />
          </div>
        )}
      </td>
      <td>{amount(used)}</td>
      <td>{amount(reserved)}</td>
      <td>{free === undefined ? 'no limit' : free === 0 ? 'none' : amount(free)}</td>
    </tr>
  );
}
