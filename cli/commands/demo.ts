import colors from 'picocolors';
import { burstOfJobs } from '../demo/burst.js';
import { type ExpectedCount, poolLosesItsWorker, serverMeetsFaults } from '../demo/scenarios.js';
import { printHeading } from '../demo/output.js';
import { startDemoStack, type DemoStack } from '../demo/stack.js';
import { EXIT } from '../failure.js';
import type { DemoFlags } from '../service/flags.js';
import { runService } from '../service/lifetime.js';
import { exportLine } from '../service/local-stack.js';

export function demo(flags: DemoFlags): Promise<never> {
  return runService(async ({ interrupted, defer }) => {
    console.log('Starting Temporal, a worker and a simulated OpenStack…');
    const stack = await startDemoStack(flags, defer);
    console.log(`Follow along on the dashboard, ${stack.dashboardUrl}, or in Temporal's UI, ${stack.temporal.uiUrl}`);

    const exitCode = await Promise.race([runScenarios(stack), interrupted.then(() => EXIT.interrupted)]);
    if (exitCode !== EXIT.interrupted && process.stdin.isTTY && process.stdout.isTTY) {
      printNextSteps(stack);
      await interrupted;
    }
    return exitCode;
  });
}

async function runScenarios(stack: DemoStack): Promise<number> {
  const burstIsRight = printCounts(await burstOfJobs(stack));
  const serverIsRight = printCounts(await serverMeetsFaults(stack));
  const poolIsRight = printCounts(await poolLosesItsWorker(stack));
  return burstIsRight && serverIsRight && poolIsRight ? 0 : EXIT.failed;
}

function printCounts(counts: ExpectedCount[]): boolean {
  console.log();
  for (const { label, value, expected } of counts) {
    const verdict = value === expected ? '' : colors.red(`  wrong: it should be ${expected}`);
    console.log(`  ${label.padEnd(22)}${String(value).padStart(3)}${verdict}`);
  }
  return counts.every(({ value, expected }) => value === expected);
}

function printNextSteps({ temporal, dashboardUrl, logFile }: DemoStack): void {
  // `npm start` runs this in a checkout, where the command is not on PATH.
  const muster = process.env.npm_lifecycle_event ? 'npx muster' : 'muster';
  printHeading('It is all still running. Ctrl-C stops it and throws it away.');
  console.log(`  Dashboard      ${dashboardUrl}`);
  console.log(`  Temporal's UI  ${temporal.uiUrl}\n  Worker's log   ${logFile}\nIn another terminal:`);
  console.log(`  ${exportLine(temporal.address)}`);
  for (const command of ['get', 'lease mine --pool jobs', 'explain server/web', 'scale pool/ci 20'])
    console.log(`  ${muster} ${command}`);
}
