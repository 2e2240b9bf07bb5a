// Run by `npm run test:ui`. With MUSTER_SCREENSHOTS=FOLDER it also saves pictures of the page.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { request } from 'undici';
import type { Snapshot } from '../../dashboard/snapshot.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { hostSpec } from '../support/ironic.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { createOf } from '../support/server-checks.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { launchBrowser, openPage } from './browser.js';
import { membersOf, SCREENS, startDashboard, takeScreenshots } from './dashboard.js';
import { madeUpFleet } from './made-up-fleet.js';
import { startTemporalTap } from './temporal-tap.js';

const USER_DATA = '#!/bin/sh\necho not-for-the-page\n';
const CI = { ...poolSpec('ci', 3, { networks: ['lab-net'], userData: USER_DATA }), labels: { env: 'ci' } };
const WEB = { ...serverSpec('web', { networks: ['lab-net'], userData: USER_DATA }), labels: { env: 'prod' } };

const heading = (page: Page, name: string | RegExp) => page.getByRole('heading', { level: 1, name });
const section = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const focused = (page: Page) => page.locator(':focus').getAttribute('href');

async function picture(page: Page, name: string) {
  if (process.env.MUSTER_SCREENSHOTS) await takeScreenshots(page, join(process.env.MUSTER_SCREENSHOTS, name));
}

// The tests share one fleet, and each leaves it well for the next.
describe('The dashboard', () => {
  let t: TestMuster, browser: Browser;
  let tap: Awaited<ReturnType<typeof startTemporalTap>>, dashboard: Awaited<ReturnType<typeof startDashboard>>;
  let complaints: string[];

  before(async () => {
    [t, browser] = await Promise.all([
      startMuster({ ownTemporal: true, quota: { cores: 8, instances: 10 }, workerOptions: { auditInterval: '1h' } }),
      launchBrowser(),
    ]);
    tap = await startTemporalTap(t.env.TEMPORAL_ADDRESS!);
    const flags = ['--temporal-ui', t.uiUrl, '--allow-host', 'muster.example'];
    dashboard = await startDashboard({ ...t.env, TEMPORAL_ADDRESS: tap.address }, flags);
  });
  beforeEach(() => (complaints = []));
  afterEach(() => assert.deepEqual(complaints, []));

  /** Any request to the outside, script error or breach of the content security policy fails the test. */
  async function open(path = '/', prepare?: (page: Page) => Promise<unknown>) {
    const page = await openPage(dashboard.url, browser);
    page.on('request', (sent) => new URL(sent.url()).origin !== dashboard.url && complaints.push(sent.url()));
    page.on('pageerror', (error) => complaints.push(error.message));
    page.on('console', (line) => /Content Security|Trusted/.test(line.text()) && complaints.push(line.text()));
    await prepare?.(page);
    await page.goto(dashboard.url + path);
    return page;
  }

  it('calls Temporal only once it is opened, and follows a fleet from nothing', async () => {
    assert.deepEqual(tap.calls, []);
    const page = await open();
    await heading(page, 'Nothing here yet').waitFor();

    await t.muster.apply([CI, WEB, hostSpec(t.cloud, 'rack', { name: 'r1-n1' })]);
    await heading(page, 'All is well').waitFor();
    await section(page, 'Pools').getByText('3 of 3 ready').waitFor();
    await section(page, 'Hosts').getByText('active').waitFor();
    const { addresses } = await t.muster.get('server/web');
    await section(page, 'Servers').getByRole('cell', { name: addresses![0]!.address }).waitFor();
    assert.deepEqual(await page.locator('a:not([href^="#"])').count(), 0);

    const cores = section(page, 'Quota').getByRole('row', { name: /^Cores/ });
    await cores.waitFor();
    const [used, reserved, free] = await cores.locator('td:not(.meter)').allInnerTexts();
    assert.equal(free, `${8 - Number(used) - Number(reserved) || 'none'}`);
    await picture(page, 'well');
  });

  it("shows a failure first, with the cloud's hostile words as text, and then its recovery", async () => {
    const hostile = '<img src="/x" onerror="document.title=1"><script>document.title=1</script> [a](/b) \u202eevil';
    const page = await open();
    await membersOf(page, 'ci').nth(1).focus();
    const refusal = t.cloud.proxy.on(
      createOf('db'),
      fault.answer(400, { badRequest: { code: 400, message: hostile } }),
    );
    await t.muster.apply(serverSpec('db', {}, { backoff: { initial: '30m', max: '30m' } }));

    await heading(page, '1 problem').waitFor();
    const { problem } = await t.until('server/db', 'Blocked');
    const shown = section(page, 'Problems');
    await shown.getByText('Needs a person').waitFor();
    assert.equal(await page.getByRole('region').first().getAttribute('aria-label'), 'Problems');
    assert.ok((await shown.locator('samp').innerText()).includes(hostile.replace('\u202e', '')));
    await shown.getByText(problem!.remedy).waitFor();
    assert.equal(await focused(page), '#server/ci-1');

    await shown.getByRole('link', { name: 'server/db' }).click();
    await page.getByRole('dialog').getByRole('listitem').filter({ hasText: 'InvalidRequest' }).first().waitFor();
    assert.equal(await page.locator('main, dialog').locator('img, script').count(), 0);
    assert.equal(await page.title(), '1 problem · Muster');
    await picture(page, 'story');
    await page.keyboard.press('Escape');

    refusal.remove();
    await t.muster.retry('server/db');
    await heading(page, 'All is well').waitFor();
    assert.equal(await shown.count(), 0);
  });

  it('shows who holds a lease and who waits, and filters by label', async () => {
    await t.muster.lease('first', { pool: 'ci', count: 2 });
    const second = t.muster.lease('second', { pool: 'ci', count: 2 });
    const page = await open();
    const leases = section(page, 'Leases');
    await leases.getByRole('row', { name: /second Waiting.*too few are free/ }).waitFor();
    await leases.getByRole('row', { name: /first Ready.*server\/ci-/ }).waitFor();
    await section(page, 'Pools').getByRole('button', { name: '2 leased' }).waitFor();
    assert.equal(await section(page, 'Problems').count(), 0);

    await page.keyboard.press('/');
    await page.keyboard.type('env=prod');
    await section(page, 'Pools').waitFor({ state: 'detached' });
    await page.reload();
    await section(page, 'Servers').waitFor();
    assert.deepEqual(await page.locator('main a').allInnerTexts(), ['web']);
    await page.getByLabel('Filter by label').fill('env=ci');
    await leases.waitFor();
    assert.deepEqual([await membersOf(page, 'ci').count(), await section(page, 'Servers').count()], [3, 0]);
    await page.getByLabel('Filter by label').fill('env=none');
    await heading(page, 'Nothing has these labels').waitFor();
    await page.getByLabel('Filter by label').fill('=');
    await page.getByText('Not applied. Write KEY=VALUE').waitFor();

    await t.muster.release('lease/first');
    await second;
    await t.muster.release('lease/second');
  });

  it('tells who changed what, links to the workflow, and sends no user data', async () => {
    await t.muster.apply({ ...WEB, labels: { ...WEB.labels, team: 'shop' } });
    const page = await open('/#server/web');
    await page.getByText(/by .+ · revision 2 · changed labels/).waitFor();
    const link = await page.getByRole('link', { name: 'Open in the Temporal UI' }).getAttribute('href');
    const ui = await openPage(t.uiUrl, browser);
    await ui.goto(link!);
    await ui.waitForURL(/workflows\/server%2Fweb\/[\da-f-]{36}/);

    for (const path of ['fleet', 'stories/server/web', 'stories/pool/ci', 'stories/server/ci-0']) {
      const sent = await (await fetch(`${dashboard.url}/api/${path}`)).text();
      assert.match(sent, /"phase"/);
      assert.doesNotMatch(sent, new RegExp(`not-for-the-page|${btoa(USER_DATA).slice(0, 24)}|"(spec|console)"`));
    }
  });

  it('answers only to its own names, and only to GET and HEAD', async () => {
    const status = async (path: string, options: Parameters<typeof request>[1] = {}) => {
      const { statusCode, body } = await request(dashboard.url + path, options);
      await body.dump();
      return statusCode;
    };
    const hosts = { 'localhost:1': 200, 'Muster.example': 200, 'other.example': 403, '127.0.0.1.example': 403 };
    for (const [host, expected] of Object.entries(hosts))
      assert.equal(await status('/api/fleet', { headers: { host } }), expected, host);
    for (const method of ['POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'])
      assert.equal(await status('/api/fleet', { method }), 405, method);
    assert.equal(await status('/', { method: 'HEAD' }), 200);
    assert.equal(await status('/api/fleet', { headers: { 'sec-fetch-site': 'cross-site' } }), 403);
    for (const path of ['/index.js', '/api/stories/ledger/x']) assert.equal(await status(path), 404, path);
    assert.match((await fetch(dashboard.url)).headers.get('content-security-policy')!, /^default-src 'none'/);
  });

  it('says what is wrong with a flag, or a port that is taken', async () => {
    const cases = [
      [['--listen', `${dashboard.port}`], 1, /is in use.*--listen/],
      [['--temporal-ui', 'localhost:8233'], 2, /http or https address/],
      [['--allow-host', 'muster.example:443'], 2, /without a scheme or a port/],
    ] as const;
    for (const [flags, expected, message] of cases) {
      const { code, stderr } = await t.cli(['dashboard', ...flags]);
      assert.equal(code, expected);
      assert.match(stderr, message);
    }
  });

  it('makes no more calls to Temporal for more tabs, and never queries a member for the overview', async () => {
    const pages = await Promise.all(Array.from({ length: 4 }, () => open('/#pool/ci')));
    await Promise.all(pages.map((page) => page.getByRole('listitem').first().waitFor()));
    const from = tap.calls.length;
    const timesOf = (method: string, text: RegExp) =>
      tap.calls.slice(from).flatMap((call) => (call.method === method && text.test(call.request) ? call.atMs : []));
    const [rounds, stories] = [
      () => timesOf('ListWorkflowExecutions', /WorkflowType = '[^']*lease/i),
      () => timesOf('QueryWorkflow', /explain/),
    ];
    await eventually(() => rounds().length >= 3 && stories().length >= 2);

    // Each tab asks once a second. One tab alone would have the same pauses.
    const shortestPause = (times: number[]) => Math.min(...times.slice(1).map((time, index) => time - times[index]!));
    assert.ok(shortestPause(rounds()) >= 1900, `${rounds()}`);
    assert.ok(shortestPause(stories()) >= 3900, `${stories()}`);
    assert.ok(timesOf('ListWorkflowExecutions', /./).length <= 3 * (rounds().length + 1));
    assert.deepEqual(timesOf('QueryWorkflow', /server\/ci-/), []);
  });

  it('makes one entry of 500 like problems, and one tab stop of 2,000 members', async () => {
    let snapshot: Snapshot | undefined;
    const fleet = madeUpFleet();
    const page = await open('/', (page) =>
      page.route('**/api/fleet', async (route) => route.fulfill({ json: await eventually(() => snapshot) })),
    );
    await heading(page, 'Reading the fleet…').waitFor();
    snapshot = fleet;
    await heading(page, '1 problem').waitFor();
    await section(page, 'Problems').getByText('500 servers · 1 pool · 1 lease').waitFor();
    assert.equal(await page.locator('.members a').count(), 2000);

    await page.getByRole('button', { name: '150 outdated' }).focus();
    const after = async (key: string) => (await page.keyboard.press(key), focused(page));
    assert.equal(await after('Tab'), '#server/big-0');
    assert.equal(await after('ArrowRight'), '#server/big-1');
    const leftEdge = async () => (await page.locator(':focus').boundingBox())!.x;
    const column = await leftEdge();
    assert.notEqual(await after('ArrowDown'), '#server/big-1');
    assert.equal(await leftEdge(), column);
    assert.equal(await after('End'), '#server/big-1999');
    await page.keyboard.press('Enter');
    await page.getByRole('dialog').getByText('There is no server/big-1999').waitFor();
    assert.equal(await after('Escape'), '#server/big-1999');

    await page.setViewportSize(SCREENS.phone);
    await page.locator(':focus').scrollIntoViewIfNeeded();
    const scrolled = await page.evaluate('scrollY');
    snapshot = { ...fleet, resources: fleet.resources.slice(0, -1) };
    await page.locator('[href="#server/big-1998"]:focus').waitFor();
    assert.equal(await page.evaluate('scrollY'), scrolled);
    assert.equal(await page.evaluate('document.documentElement.scrollWidth'), SCREENS.phone.width);
    await page.keyboard.press('Shift+Tab');
    assert.equal(await page.locator(':focus').innerText(), '150 outdated');
    await picture(page, 'large');
    await page.keyboard.press('Enter');
    await eventually(async () => (await membersOf(page, 'big').count()) === 150);
  });

  it('marks what it shows as stale without Temporal or its own server, and says when no worker answers', async () => {
    const page = await open();
    const notice = (text: string) => page.getByRole('alert').getByText(text).waitFor();
    await section(page, 'Pools').waitFor();

    await t.worker.kill();
    await t.killTemporal();
    await notice('Temporal is unreachable');
    await heading(page, /^Stale/).waitFor();
    await page.getByText(/Last read .* ago/).waitFor();
    assert.ok((await membersOf(page, 'ci').count()) > 0);
    await picture(page, 'stale');

    await t.restartTemporal();
    await notice('No worker answers');
    await heading(page, 'No problems on record').waitFor();
    await section(page, 'Servers').getByRole('link', { name: 'web' }).waitFor();

    await t.startWorker();
    await heading(page, 'All is well').waitFor();

    assert.equal((await dashboard.end('SIGTERM')).code, 0);
    await notice("The dashboard's server does not answer");
    await heading(page, /^Stale/).waitFor();
  });
});
