import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { closeAfterTest } from '../support/muster-hooks.js';

const PROGRAMS = ['chromium', 'chromium-browser', 'google-chrome'];
/** Chromium would otherwise call home at each start. */
const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

function findChromium() {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const onPath = PROGRAMS.flatMap((program) => folders.map((folder) => join(folder, program)));
  const found = process.env.MUSTER_TEST_CHROMIUM || onPath.find((path) => existsSync(path));
  if (!found) throw new Error('No Chromium is on PATH. Install it, or set MUSTER_TEST_CHROMIUM to its path.');
  return found;
}

/** Closed after the test or, if launched in a `before` hook, after the file. */
export async function launchBrowser() {
  return closeAfterTest(await chromium.launch({ executablePath: findChromium(), args: FLAGS }));
}

/** A headless page that can load nothing from outside `origin`. It is closed after the test. */
export async function openPage(origin: string, shared?: Browser) {
  const browser = shared ?? (await launchBrowser());
  const page = await browser.newPage({ viewport: { width: 1560, height: 800 }, timezoneId: 'UTC', locale: 'en-US' });
  closeAfterTest(page);
  page.setDefaultTimeout(90_000);
  await page.route(
    (url) => url.origin !== origin,
    (route) => route.abort(),
  );
  return page;
}
