// All servers that a worker waits on in a project share one list a tick, so Nova's load does not grow with their
// number.
import type { Cloud, Server } from '../../openstack/index.js';
import { Batcher, type LastBatch } from '../support/batcher.js';
import { memoize } from '../support/memoize.js';
import { isWorthAList } from './list.js';
import { confirmListedServer } from './read.js';

const FASTEST_TICK_MS = 500;
/** Keeps a fault from going unseen for more than a few seconds. */
const SLOWEST_TICK_MS = 2000;
/** A tick lasts this fraction of the shortest wait so far, which bounds the delay that polling adds to a build. */
const TICK_SHARE = 1 / 20;
/** For a single server: somebody is probably watching it, and its lists are small. */
const LONE_TICK_SHARE = 1 / 80;
/** The more servers are waited on, the further off the last of them is from finishing, so the longer a tick may be. */
const TICK_PER_WAITER_MS = 50;
/** The Date header that `cloudTimeMs` comes from is in whole seconds. */
const CLOCK_MARGIN_MS = 2000;

/** A tick's answer for a server that the list of bare ids shows as still building, or as not yet deleted. */
export const NO_NEWS = 'no news';
type News = Server | typeof NO_NEWS;

interface Waiter {
  id: string;
  /** When the create or delete was accepted: by the cloud's clock, and by the worker's monotonic clock. */
  cloudTimeMs: number;
  waitingSinceMs: number;
  /** When the last list that had no news of this server began. */
  noNewsAtMs?: number;
}

function nextTickAtMs(waiters: Waiter[], { endedAtMs, tookMs }: LastBatch): number {
  const sinceMs = waiters.map(({ waitingSinceMs }) => waitingSinceMs);
  const shortestWaitMs = performance.now() - Math.max(...sinceMs);
  const share = waiters.length > 1 ? TICK_SHARE : LONE_TICK_SHARE;
  // A slow list means that Nova is busy, and is better left to build.
  const candidatesMs = [FASTEST_TICK_MS, shortestWaitMs * share, waiters.length * TICK_PER_WAITER_MS, 2 * tookMs];
  return Math.max(endedAtMs, Math.min(...sinceMs)) + Math.min(SLOWEST_TICK_MS, Math.max(...candidatesMs));
}

/**
 * Nova asks Neutron about each server that it shows in detail, and builds wait for Neutron too. So with several servers
 * to wait on, a list of bare ids first shows which have no news, and details are listed only for recent changes.
 */
async function tick(cloud: Cloud, waiters: Waiter[], listIds: () => Promise<string[]>): Promise<Map<string, News>> {
  const begunAtMs = performance.now();
  const quiet = new Set(waiters.length > 1 || waiters[0]?.noNewsAtMs ? await listIds() : []);
  const changesAfter = waiters
    .filter(({ id }) => !quiet.has(id))
    .map(({ cloudTimeMs, waitingSinceMs, noNewsAtMs = waitingSinceMs }) => cloudTimeMs + noNewsAtMs - waitingSinceMs);
  const changesSinceMs = Math.min(...changesAfter) - CLOCK_MARGIN_MS;
  const changed = changesAfter.length > 0 ? await cloud.compute.listServers({ changesSinceMs }) : [];

  const news = new Map<string, News>();
  for (const waiter of waiters.filter(({ id }) => quiet.has(id))) {
    waiter.noNewsAtMs = begunAtMs;
    news.set(waiter.id, NO_NEWS);
  }
  // A server that was among the ids a moment ago and now says DELETED is left to the next tick.
  for (const server of changed) if (server.status !== 'DELETED' || !quiet.has(server.id)) news.set(server.id, server);
  return news;
}

const pollsOf = memoize((cloud: Cloud) => {
  const poll = (listIds: (count: number) => Promise<string[]>) =>
    new Batcher((waiters: Waiter[]) => tick(cloud, waiters, () => listIds(waiters.length)), nextTickAtMs);
  return {
    build: poll(() => cloud.compute.listServerIds({ status: 'BUILD' })),
    delete: poll(async (count) => (isWorthAList(cloud, count) ? cloud.compute.listServerIds() : [])),
  };
});

/** Returns the server as of the next tick, or undefined if the server is gone. */
export type ServerWatch = (cloud: Cloud) => Promise<News | undefined>;

export function watchServer(id: string, what: 'build' | 'delete', cloudTimeMs: number): ServerWatch {
  const waiter: Waiter = { id, cloudTimeMs, waitingSinceMs: performance.now() };
  return async (cloud) => {
    const news = (await pollsOf(cloud)[what].add(waiter)).get(id);
    return news === NO_NEWS ? news : confirmListedServer(cloud, id, news);
  };
}
