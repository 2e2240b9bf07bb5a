import type { Page } from 'playwright-core';
import { freePort } from '../../common/ports.js';
import { startCli, type Env } from '../support/muster-process.js';

export const SCREENS = { desktop: { width: 1280, height: 900 }, phone: { width: 390, height: 844 } };

/** `muster dashboard` on a free port. */
export async function startDashboard(env: Env, flags: string[] = []) {
  const port = await freePort();
  const running = startCli(['dashboard', '--listen', `${port}`, ...flags], { env });
  const [, url] = await running.printed(/ is at (\S+)\n/);
  return { ...running, port, url: url! };
}

export const membersOf = (page: Page, pool: string) =>
  page.getByRole('toolbar', { name: `Members of ${pool}`, exact: true }).locator('a');

/** Saves `STEM-SCREEN-SCHEME.png` for each width, light and dark. */
export async function takeScreenshots(page: Page, stem: string) {
  for (const [screen, size] of Object.entries(SCREENS)) {
    for (const colorScheme of ['light', 'dark'] as const) {
      await page.setViewportSize(size);
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${stem}-${screen}-${colorScheme}.png`, fullPage: true });
    }
  }
}
