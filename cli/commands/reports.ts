import { EXIT } from '../failure.js';
import { renderDoctor, renderOrphans, renderQuota } from '../render/reports.js';
import { printNotice, printResult } from '../render/terminal.js';
import { withMuster } from '../session.js';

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

export function doctor(cloud: string, flags: { json?: boolean }): Promise<void> {
  return withMuster(async (muster) => {
    const report = await muster.doctor(cloud);
    printResult(flags, report, renderDoctor);
    if (!report.ok) process.exitCode = EXIT.failed;
  });
}
