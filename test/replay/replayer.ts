// Replays the recorded histories on the built bundle, with one piece of its text replaced if two arguments say so.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { DIST } from '../support/muster-process.js';
import { loadHistories } from './store.js';

const [from, to] = process.argv.slice(2);
const bundle = await readFile(join(DIST, 'workers', 'workflow-bundle.cjs'), 'utf8');
if (from && !bundle.includes(from)) throw new Error(`The bundle has no ${from}`);

Runtime.install({
  logger: new DefaultLogger('ERROR', () => {}),
  telemetryOptions: { logging: { filter: 'off', forward: {} } },
});
const results = [];
const options = { workflowBundle: { code: from ? bundle.replace(from, to) : bundle } };
for await (const { workflowId, error } of Worker.runReplayHistories(options, await loadHistories())) {
  results.push({ workflowId, error: error && `${error.name}: ${error.message}` });
}
console.log(JSON.stringify(results));
