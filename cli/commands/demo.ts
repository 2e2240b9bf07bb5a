import colors from 'picocolors';
import { type Figure, poolLosesItsWorker, serverMeetsFaults } from '../demo/acts.js';
import { heading } from '../demo/narrator.js';
import { setStage, type Stage } from '../demo/stage.js';
import { EXIT } from '../failure.js';
import type { DemoFlags } from '../service/flags.js';
import { runService } from '../service/lifetime.js';
import { exportLine } from '../service/local-stack.js';

export function demo(flags: DemoFlags): Promise<never> {
  return runService(async ({ interrupted, defer }) => {
    console.log('Starting Temporal, a worker and a simulated OpenStack…');
    const stage = await setStage(flags, defer);
    console.log(`Follow along in Temporal's UI: ${stage.temporal.uiUrl}`);

    const exitCode = await Promise.race([play(stage), interrupted.then(() => EXIT.interrupted)]);
    if (exitCode !== EXIT.interrupted && process.stdin.isTTY && process.stdout.isTTY) {
      invite(stage);
      await interrupted;
    }
    return exitCode;
  });
}

async function play(stage: Stage): Promise<number> {
  const serverIsRight = report(await serverMeetsFaults(stage));
  const poolIsRight = report(await poolLosesItsWorker(stage));
  return serverIsRight && poolIsRight ? 0 : EXIT.failed;
}

function report(figures: Figure[]): boolean {
  console.log();
  for (const { label, value, expected } of figures) {
    const verdict = value === expected ? '' : colors.red(`  wrong: it should be ${expected}`);
    console.log(`  ${label.padEnd(22)}${String(value).padStart(3)}${verdict}`);
  }
  return figures.every(({ value, expected }) => value === expected);
}

function invite({ temporal, logFile }: Stage): void {
  // `npm start` runs this in a checkout, where the command is not on PATH.
  const muster = process.env.npm_lifecycle_event ? 'npx muster' : 'muster';
  heading('It is all still running. Ctrl-C stops it and throws it away.');
  console.log(`  Temporal's UI  ${temporal.uiUrl}\n  Worker's log   ${logFile}\nIn another terminal:`);
  console.log(`  ${exportLine(temporal.address)}`);
  for (const command of ['get', 'explain server/web', 'scale pool/ci 20']) console.log(`  ${muster} ${command}`);
}
