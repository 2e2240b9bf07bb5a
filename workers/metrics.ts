import type { Client } from '@temporalio/client';
import type { MetricGauge, MetricMeter } from '@temporalio/common';
import type { Amounts, Dimension, Usage } from '../model/quota.js';
import { ALL_KINDS } from '../model/ref.js';
import type { Phase } from '../model/status.js';
import { SEARCH_ATTRIBUTES } from '../protocol/search-attributes.js';
import { EndingGauge } from './ending-gauge.js';
import { poolGauges } from './pool-metrics.js';

export const HISTOGRAM_BUCKETS = {
  muster_time_to_ready: [5, 15, 30, 60, 120, 300, 600, 1200, 3600, 14_400],
  muster_time_to_lease: [0.25, 1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600],
  muster_api_request_duration: [0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60],
};

const OPEN_PHASES: Exclude<Phase, 'Deleted'>[] = [
  'Provisioning',
  'Waiting',
  'Backoff',
  'Blocked',
  'Ready',
  'Degraded',
  'Deleting',
  'Failed',
];

/** Well inside Prometheus's usual 10 s for a scrape. */
const COUNT_TIMEOUT_MS = 5000;

interface ApiRequest {
  cloud: string;
  service: string;
  method: string;
  status?: number;
  durationMs: number;
}

export interface Metrics {
  onRequest: (request: ApiRequest) => void;
  onQuota: (scope: string, cloud: string, usage: Usage, reserved: Amounts) => void;
  onScopesInUse: (scopes: string[]) => void;
  /** Counts resources by phase. Never fails: the other metrics matter most when Temporal is down. */
  readTemporal: (client: Client, reachable: boolean) => Promise<void>;
}

/** The worker's share of the metrics. Failures and the times to Ready and to a lease are counted by the workflows. */
export function createMetrics(meter: MetricMeter): Metrics {
  const gauge = (name: string, description: string) => meter.createGauge(name, 'float', undefined, description);
  const requests = meter.createCounter('muster_api_requests', undefined, 'Requests to OpenStack');
  const latency = meter.createHistogram('muster_api_request_duration', 'float', 's', 'Seconds for an answer');
  const resources = gauge('muster_resources', 'Servers, pools, hosts and leases by phase');
  const readPools = poolGauges(meter);
  const temporalUp = gauge('muster_temporal_up', 'Whether Temporal answered for this scrape');
  const visibilityUp = gauge('muster_visibility_up', "Whether Temporal's lists answered for this scrape");
  const quotaGauge = (name: string, description: string) =>
    new EndingGauge<{ scope: string; cloud: string }>(meter, name, description);
  const quota = {
    limit: quotaGauge('muster_quota_limit', "The project's limit; infinite if it has none"),
    used: quotaGauge('muster_quota_used', 'What the cloud counts as used'),
    reserved: quotaGauge('muster_quota_reserved', 'Held for servers that the cloud may not count yet'),
    readAt: quotaGauge('muster_quota_read_timestamp_seconds', 'When this worker last read the quota'),
  };

  return {
    onRequest({ cloud, service, method, status, durationMs }) {
      requests.add(1, { cloud, service, method, status: String(status ?? 'none') });
      latency.record(durationMs / 1000, { cloud, service });
    },
    onQuota(scope, cloud, usage, reserved) {
      // Two entries of clouds.yaml may lead to one project, and only one of them is read from time to time.
      for (const each of Object.values(quota)) each.end((tags) => tags.scope === scope && tags.cloud !== cloud);
      quota.readAt.set(Date.now() / 1000, { scope, cloud });
      for (const [resource, { limit, used }] of Object.entries(usage)) {
        const tags = { scope, cloud, resource };
        quota.limit.set(limit ?? Infinity, tags);
        quota.used.set(used, tags);
        quota.reserved.set(reserved[resource as Dimension] ?? 0, tags);
      }
    },
    onScopesInUse(scopes) {
      for (const each of Object.values(quota)) each.end(({ scope }) => !scopes.includes(scope));
    },
    async readTemporal(client, reachable) {
      temporalUp.set(Number(reachable));
      const count = () =>
        client.withDeadline(Date.now() + COUNT_TIMEOUT_MS, () =>
          Promise.all([countResources(client, resources), readPools(client)]),
        );
      const counted =
        reachable &&
        (await count()
          .then(() => true)
          .catch(() => false));
      visibilityUp.set(Number(counted));
    },
  };
}

/**
 * Temporal allows ten visibility calls a second and cannot group by a custom attribute. So Ready resources are counted,
 * and the few others are listed.
 */
async function countResources(client: Client, gauge: MetricGauge): Promise<void> {
  const { kind: kindKey, phase: phaseKey } = SEARCH_ATTRIBUTES;
  const open = "ExecutionStatus = 'Running'";
  const counts = new Map<string, number>();
  for (const kind of ALL_KINDS) {
    const ready = await client.workflow.count(`${open} AND ${kindKey.name} = '${kind}' AND ${phaseKey.name} = 'Ready'`);
    counts.set(`${kind} Ready`, ready.count);
  }
  const query = `${open} AND ${phaseKey.name} != 'Ready'`;
  for await (const { typedSearchAttributes: attributes } of client.workflow.list({ query, pageSize: 1000 })) {
    const key = `${attributes.get(kindKey)} ${attributes.get(phaseKey)}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  for (const kind of ALL_KINDS) {
    for (const phase of OPEN_PHASES) gauge.set(counts.get(`${kind} ${phase}`) ?? 0, { kind, phase });
  }
}
