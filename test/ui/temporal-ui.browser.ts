// Run by `npm run test:ui`. With MUSTER_SCREENSHOT=docs/images/temporal-ui.png it also renews that picture.
import assert from 'node:assert/strict';
import { startMuster } from '../support/muster.js';
import { readyServer, untilProblem } from '../support/server-checks.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { openPage } from './browser.js';

describe("Temporal's UI", () => {
  it('finds a failing server by its phase, and tells its problem, remedy and next attempt', async () => {
    const t = await startMuster();
    const failing = serverSpec('gpu-runner', { flavor: 'unschedulable' }, { backoff: { initial: '30m' } });
    await t.muster.apply([serverSpec('web'), failing]);
    await readyServer(t, 'web');
    const { problem } = await untilProblem(t, 'gpu-runner', 'BuildFailed', 'Backoff');

    const page = await openPage(t.uiUrl);
    const search = new URLSearchParams({ query: 'MusterPhase="Backoff"' });
    await page.goto(`${t.uiUrl}/namespaces/${t.namespace}/workflows?${search}`);
    const found = page.getByRole('link', { name: /^server\// });
    await found.first().waitFor();
    assert.deepEqual(await found.allInnerTexts(), ['server/gpu-runner']);

    await found.click();
    await page.getByRole('button', { name: 'Create the server' }).waitFor();
    await page.getByRole('button', { name: /Back off .+ after BuildFailed/ }).waitFor();

    await page.getByRole('tab', { name: 'User Metadata' }).click();
    const details = page.frameLocator('iframe[src*="Phase"]').locator('body');
    await details.getByText('Remedy').waitFor();
    // Markdown curls the apostrophes.
    const lines = (await details.innerText()).replaceAll('’', "'").split('\n');
    const [day, time] = problem.nextAttemptAt.split(/[T.]/);
    assert.deepEqual(lines.map((line) => line.trim()).filter(Boolean), [
      'Phase: Backoff',
      `Problem: BuildFailed: ${problem.message}`,
      'The cloud said: No valid host was found.',
      `Remedy: ${problem.remedy}`,
      `Next attempt: ${day} ${time} UTC`,
      'Failures: 1 BuildFailed',
    ]);
    if (process.env.MUSTER_SCREENSHOT) await page.screenshot({ path: process.env.MUSTER_SCREENSHOT });
  });

  it("tells a lease's machines and expiry", async () => {
    const t = await startMuster();
    await t.muster.apply(poolSpec('ci', 1, { networks: ['lab-net'] }));
    const { machines, expiresAt } = await t.muster.lease('job', { pool: 'ci' });

    const page = await openPage(t.uiUrl);
    const search = new URLSearchParams({ query: 'MusterKind="Lease"' });
    await page.goto(`${t.uiUrl}/namespaces/${t.namespace}/workflows?${search}`);
    await page.getByRole('link', { name: 'lease/job' }).click();
    await page.getByRole('tab', { name: 'User Metadata' }).click();
    const details = page.frameLocator('iframe[src*="Phase"]').locator('body');
    await details.getByText('Expires').waitFor();
    const [day, time] = expiresAt!.split(/[T.]/);
    assert.deepEqual(
      (await details.innerText())
        .split('\n')
        .map((line) => line.trim())
        .filter(Boolean),
      [
        'Phase: Ready',
        'Asked for: 1 of pool/ci',
        `Machines: ci-0 ${machines[0].addresses[0].address}`,
        `Expires: ${day} ${time} UTC`,
      ],
    );
  });
});
