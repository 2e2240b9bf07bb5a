import { EXIT } from '../failure.js';
import { renderImport } from '../render/import.js';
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

export function importServers(cloud: string, servers: string[], flags: { json?: boolean }): Promise<void> {
  return withMuster(async (muster) => {
    const report = await muster.import(cloud, servers);
    // Not from the sanitized copy, as a spec must lose no character. It escapes them instead.
    printResult(flags, report, () => renderImport(report));
    if (!flags.json) printNotice('Nothing has changed. To take over, apply this with: muster apply -f FILE --adopt');
  });
}

export function doctor(cloud: string, flags: { json?: boolean }): Promise<void> {
  return withMuster(async (muster) => {
    const report = await muster.doctor(cloud);
    printResult(flags, report, renderDoctor);
    if (!report.ok) process.exitCode = EXIT.failed;
  });
}
