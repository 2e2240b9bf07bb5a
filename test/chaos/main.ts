/** `npm run chaos`: see docs/chaos.md. */
import { randomInt } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { copyBuild } from '../support/private-build.js';
import { PLANTS } from './plants.js';

function wholeNumber(text: string) {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

const options = new Command('npm run chaos --')
  .option('--seed <n>', 'decides the actions and the faults (default: any)', wholeNumber)
  .option('--faults <n>', 'how many to inject', wholeNumber, 1000)
  .option('--no-hosts', 'leave hosts out, to narrow a failure down')
  .option('--only <roles...>', 'of the cast in cast.ts, play only these, such as store')
  .addOption(new Option('--plant <name>', 'plant a bug, and succeed if it is caught').choices(Object.keys(PLANTS)))
  .option('--unpatched', "with --plant: play the bug's scene without the bug, and succeed if nothing is caught")
  .parse()
  .opts<{ seed?: number; faults: number; hosts: boolean; only?: string[]; plant?: string; unpatched?: boolean }>();
const { seed = randomInt(1_000_000), faults, hosts, only } = options;
const plant = options.plant === undefined ? undefined : PLANTS[options.plant];
const planted = options.unpatched ? undefined : plant;

const folder = await mkdtemp(join(tmpdir(), 'muster-chaos-'));
let passed = false;
try {
  await copyBuild(folder, ...[planted?.patch ?? []].flat());
  // The harness reads this as it is loaded.
  process.env.MUSTER_DIST = folder;
  const { soak } = await import('./soak.js');
  const violation = await soak({ seed, faults, hosts, only, plant });
  passed = violation?.rule === planted?.breaks;
  if (planted) console.log(`${options.plant} was ${passed ? '' : 'NOT '}caught by the "${planted.breaks}" check.`);
} catch (error) {
  console.error(error);
} finally {
  await rm(folder, { recursive: true, force: true });
}
const narrowed = `${hosts ? '' : ' --no-hosts'}${only ? ` --only ${only.join(' ')}` : ''}`;
const again = `npm run chaos -- --seed ${seed} --faults ${faults}${narrowed}`;
if (!passed && !plant) console.log(`FAILED. Again with: ${again}`);
// After a failure, requests that are being repeated would keep the process alive.
process.exit(passed ? 0 : 1);
