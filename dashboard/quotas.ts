import type { Dimension, Muster, QuotaReport } from '../client/index.js';
import { showFailure } from './shown.js';
import type { CloudQuota, Resource } from './snapshot.js';

/** Each reading is a workflow and several requests to the cloud. */
const SOONEST_MS = 30_000;
const LATEST_MS = 5 * 60_000;
const DIMENSIONS: Dimension[] = ['instances', 'cores', 'ramMb', 'ports', 'floatingIps', 'volumes', 'gigabytes'];

interface Entry {
  quota: CloudQuota;
  /** Infinity while a reading is under way. */
  endedAtMs: number;
  /** The cloud's servers when the reading began. A change in them makes the next reading due sooner. */
  census?: string;
}

/** The quota of each cloud that has a server or a pool. Nothing ever waits for a reading. */
export class Quotas {
  readonly #entries = new Map<string, Entry>();

  constructor(private readonly muster: Muster) {}

  of(resources: Resource[]): CloudQuota[] {
    return cloudsOf(resources).map((cloud) => {
      const entry = this.#entries.get(cloud);
      return entry ? { ...entry.quota, isBehind: entry.census !== censusOf(cloud, resources) } : { cloud };
    });
  }

  refresh(resources: Resource[]): void {
    for (const cloud of cloudsOf(resources)) {
      const census = censusOf(cloud, resources);
      const last = this.#entries.get(cloud);
      const pauseMs = last?.census === census && !last.quota.failure ? LATEST_MS : SOONEST_MS;
      if (last && Date.now() < last.endedAtMs + pauseMs) continue;
      const entry = { quota: last?.quota ?? { cloud }, endedAtMs: Infinity, census: last?.census };
      this.#entries.set(cloud, entry);
      void this.#read(entry, census);
    }
  }

  async #read(entry: Entry, census: string): Promise<void> {
    const { cloud } = entry.quota;
    try {
      entry.quota = { cloud, reading: readingOf(await this.muster.quota(cloud)) };
      entry.census = census;
    } catch (error) {
      entry.quota = { ...entry.quota, failure: showFailure(error) };
    }
    entry.endedAtMs = Date.now();
  }
}

/** A host's cloud may be an Ironic alone, which has no quota. */
function cloudsOf(resources: Resource[]): string[] {
  const clouds = resources.filter(({ kind }) => kind === 'Server' || kind === 'Pool').map(({ cloud }) => cloud);
  return [...new Set(clouds)].filter(Boolean).sort();
}

function censusOf(cloud: string, resources: Resource[]): string {
  const servers = resources.filter((each) => each.kind === 'Server' && each.cloud === cloud);
  return `${servers.filter(({ phase }) => phase === 'Ready').length}/${servers.length}`;
}

function readingOf(report: QuotaReport): CloudQuota['reading'] {
  const lines = DIMENSIONS.flatMap((dimension) => {
    const line = report[dimension];
    return line ? [{ dimension, limit: line.limit, used: line.used, reserved: line.reserved }] : [];
  });
  return { at: new Date().toISOString(), waiting: report.waiting, lines };
}
