import pLimit from 'p-limit';
import { hasCode, MusterError } from '../../client/errors.js';
import type { DoctorReport, Muster } from '../../client/index.js';
import { EXIT } from '../failure.js';
import { renderImport } from '../render/import.js';
import { renderDoctor, renderOrphans, renderQuota } from '../render/reports.js';
import { indent } from '../render/table.js';
import { colorsFor, printNotice, printResult } from '../render/terminal.js';
import { withMuster } from '../session.js';

const CLOUDS_AT_ONCE = 8;

export function quota(cloud: string, flags: { json?: boolean }): Promise<void> {
  return withMuster(async (muster) => printResult(flags, await muster.quota(cloud), renderQuota));
}

export function orphans(cloud: string, flags: { json?: boolean; delete?: boolean }): Promise<void> {
  return withMuster(async (muster) => {
    const report = await muster.orphans(cloud, flags);
    printResult(flags, report, renderOrphans);
    const all = [...report.orphans, ...(report.ports ?? [])];
    if (all.length === 0) printNotice('There are no orphans.');
    else if (!flags.delete) printNotice('Apply their specs to pick them up again, or add --delete.');
    else if (all.some(({ deleted, released }) => !deleted && !released)) process.exitCode = EXIT.failed;
  });
}

export function importServers(cloud: string, servers: string[], flags: { json?: boolean }): Promise<void> {
  return withMuster(async (muster) => {
    const report = await muster.import(cloud, servers);
    // Not from the sanitized copy, as a spec must lose no character. It escapes them instead.
    printResult(flags, report, () => renderImport(report));
    if (!flags.json) printNotice('Nothing has changed. To take over, apply this with: muster apply -f FILE --adopt');
  });
}

export function doctor(cloud: string | undefined, flags: { json?: boolean }): Promise<void> {
  return withMuster(async (muster) => {
    if (cloud === undefined) return doctorAll(muster, flags);
    const report = await muster.doctor(cloud);
    printResult(flags, report, renderDoctor);
    if (!report.ok) process.exitCode = EXIT.failed;
  });
}

async function doctorAll(muster: Muster, flags: { json?: boolean }): Promise<void> {
  const clouds = await muster.clouds();
  if (clouds.length === 0) {
    const nextStep = "Add a cloud to the worker's clouds.yaml, or give the worker OS_CLIENT_CONFIG_FILE.";
    throw new MusterError('CloudError', 'The worker is configured for no cloud.', nextStep);
  }
  const reports = await pLimit(CLOUDS_AT_ONCE).map(clouds, (cloud) => doctorOfOne(muster, cloud));
  const { bold } = colorsFor(process.stdout);
  printResult(flags, reports, (all) =>
    all.flatMap((report) => ['', bold(report.cloud), ...indent(renderDoctor(report))]).slice(1),
  );
  if (!reports.every(({ ok }) => ok)) process.exitCode = EXIT.failed;
}

/** A cloud that gives no report must not hide the reports of the others. */
async function doctorOfOne(muster: Muster, cloud: string): Promise<DoctorReport> {
  try {
    return await muster.doctor(cloud);
  } catch (error) {
    if (!hasCode(error, 'CloudError', 'Timeout')) throw error;
    const check = { name: 'report', outcome: 'failed', detail: error.message, remedy: error.nextStep } as const;
    return { cloud, ok: false, checks: [check] };
  }
}
