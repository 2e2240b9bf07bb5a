import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Browser } from 'playwright-core';
import { eventually } from '../../test/support/eventually.js';
import type { TestMuster } from '../../test/support/muster.js';
import type { Env } from '../../test/support/muster-process.js';
import { launchBrowser, openPage } from '../../test/ui/browser.js';
import { startDashboard, takeScreenshots } from '../../test/ui/dashboard.js';
import { startTemporalTap, type TemporalCall } from '../../test/ui/temporal-tap.js';
import { PATIENCE, pool, rounded, startBench } from './setup.js';

const SIZE = Number(process.env.MUSTER_BENCH_MEMBERS ?? 2000);
const WATCH_MS = Number(process.env.MUSTER_BENCH_WATCH_SECONDS ?? 60) * 1000;
const SCREENSHOTS = process.env.MUSTER_SCREENSHOTS;
const RUNS = 5;
/** The dashboard polls on for a few seconds after its last tab has closed. */
const WIND_DOWN_MS = 10_000;

async function medianSeconds(measureMs: () => Promise<number>): Promise<{ median: number; runs: number[] }> {
  const runs: number[] = [];
  while (runs.length < RUNS) runs.push(rounded((await measureMs()) / 1000, 2));
  return { median: runs.toSorted((a, b) => a - b)[Math.floor(RUNS / 2)] ?? NaN, runs };
}

async function inventoryMs(t: TestMuster, env: Env): Promise<number> {
  const beganAtMs = performance.now();
  const { code, stdout, stderr } = await t.cli(['inventory', '--format', 'json'], { env });
  const tookMs = performance.now() - beganAtMs;
  if (code !== 0) throw new Error(`muster inventory failed: ${stderr}`);
  const { length } = JSON.parse(stdout) as unknown[];
  if (length !== SIZE) throw new Error(`The inventory has ${length} servers, not ${SIZE}`);
  return tookMs;
}

/** Times a new tab from its first request until a frame with every member has been drawn. */
async function openTab(browser: Browser, url: string) {
  const page = await openPage(url, browser);
  const beganAtMs = performance.now();
  await page.goto(url, { waitUntil: 'commit' });
  // In the page, as Playwright's own waits look only twice a second.
  await page.evaluate(`(async () => {
    const deadline = Date.now() + 90_000;
    while (document.querySelector('.members')?.childElementCount !== ${SIZE}) {
      if (Date.now() > deadline) throw new Error('The page never showed every member');
      await new Promise((next) => setTimeout(next, 20));
    }
    await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  })()`);
  return { page, tookMs: performance.now() - beganAtMs };
}

/** From a dashboard that has just started, and has not yet connected to Temporal. */
async function firstViewMs(browser: Browser, env: Env): Promise<number> {
  const dashboard = await startDashboard(env);
  const { page, tookMs } = await openTab(browser, dashboard.url);
  await page.close();
  await dashboard.end('SIGTERM');
  return tookMs;
}

async function callsPerMinute(calls: TemporalCall[]): Promise<{ all: number; visibility: number }> {
  const from = calls.length;
  await sleep(WATCH_MS);
  const made = calls.slice(from);
  const perMinute = ({ length }: unknown[]): number => Math.round((length * 60_000) / WATCH_MS);
  return { all: perMinute(made), visibility: perMinute(made.filter(({ method }) => /^(List|Count)/.test(method))) };
}

/** What it costs to look at a large pool. Times are taken straight from Temporal, and calls are counted through a proxy. */
export async function fleet(): Promise<object> {
  if (!Number.isInteger(SIZE) || SIZE < 1 || !(WATCH_MS > 0))
    throw new Error(
      'Set MUSTER_BENCH_MEMBERS and MUSTER_BENCH_WATCH_SECONDS to whole numbers above zero, or unset them.',
    );
  const t = await startBench({ bootMs: 1000 });
  await t.muster.apply(pool(SIZE));
  await t.muster.wait('pool/bench', PATIENCE);
  // Temporal's index lags behind a ramp.
  const isReady = `MusterPool = 'bench' AND MusterPhase = 'Ready' AND ExecutionStatus = 'Running'`;
  await eventually(async () => (await t.temporal.workflow.count(isReady)).count === SIZE + 1, PATIENCE);

  const inventorySeconds = await medianSeconds(() => inventoryMs(t, t.env));
  const browser = await launchBrowser();
  const firstViewSeconds = await medianSeconds(() => firstViewMs(browser, t.env));

  const { address, calls } = await startTemporalTap(t.env.TEMPORAL_ADDRESS ?? '');
  const tapped = { ...t.env, TEMPORAL_ADDRESS: address };
  await inventoryMs(t, tapped);
  const { url } = await startDashboard(tapped);
  const { page } = await openTab(browser, url);
  await page.locator('.quota table').waitFor();
  const oneTab = await callsPerMinute(calls);
  for (let tabs = 1; tabs < 10; tabs++) await openTab(browser, url);
  const tenTabs = await callsPerMinute(calls);

  if (SCREENSHOTS) {
    await mkdir(SCREENSHOTS, { recursive: true });
    await takeScreenshots(page, join(SCREENSHOTS, `fleet-${SIZE}`));
  }
  await Promise.all(browser.contexts().map((tab) => tab.close()));
  await sleep(WIND_DOWN_MS);
  const noTab = await callsPerMinute(calls);

  const queries = calls.filter(({ method }) => method === 'QueryWorkflow');
  const memberQueries = queries.filter(({ request }) => request.includes('server/bench-')).length;
  if (!queries.some(({ request }) => request.includes('pool/bench')))
    throw new Error('The proxy saw no query of the pool');
  if (memberQueries > 0) throw new Error(`${memberQueries} queries went to members' workflows`);
  return {
    members: SIZE,
    inventorySeconds,
    firstViewSeconds,
    memberQueries,
    callsPerMinute: { noTab, oneTab, tenTabs },
  };
}
