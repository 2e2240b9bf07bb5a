// Records the few harvested histories that add paths to the recordings: `npm run record-histories -- NAME FOLDER`.
import { pathsOf } from './paths.js';
import { loadHistories, saveRecording } from './store.js';

/** A longer history costs every test run more than a new pair of steps is worth, so it needs a new step. */
const LONG_HISTORY = 600;

const [name, folder] = process.argv.slice(2);
if (!name || !folder) throw new Error('Usage: npm run record-histories -- NAME FOLDER. See CONTRIBUTING.md.');

const covered = new Set((await loadHistories()).flatMap((run) => [...pathsOf(run)]));
const candidates = (await loadHistories(folder)).map((run) => ({
  run,
  paths: [...pathsOf(run)].filter((path) => run.history.events!.length <= LONG_HISTORY || !path.includes(' > ')),
}));
const worth = ({ run, paths }) => paths.filter((path) => !covered.has(path)).length / (100 + run.history.events.length);

const chosen = [];
for (;;) {
  const best = candidates.reduce((a, b) => (worth(b) > worth(a) ? b : a));
  if (worth(best) === 0) break;
  chosen.push(best.run);
  for (const path of best.paths) covered.add(path);
}
await saveRecording(name, chosen);
console.log(`${chosen.length} of ${candidates.length} histories; the recordings now have ${covered.size} paths`);
