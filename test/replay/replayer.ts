/**
 * Replays histories on the built workflows, and prints the outcomes: `replayer.ts [FOLDER] [CHANGES]`.
 * CHANGES is a JSON list of `[text, replacement]`. Each is made in the bundle for one more replay of the servers.
 */
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { DIST } from '../support/muster-process.js';
import { firstChangedInput } from './inputs.js';
import { loadHistories, type Recorded, RECORDINGS, typeOf, USERS_TYPES } from './store.js';

/** A change that breaks a replay at all breaks one of the first few. */
const RUNS_FOR_A_CHANGE = 15;

async function replay(code: string, runs: Recorded[]) {
  let commands: unknown[] = [];
  const sinks = { replay: { sent: { fn: (_info, command) => void commands.push(command), callDuringReplay: true } } };
  const results = [];
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle: { code }, sinks }, runs)) {
    const changed = error ? undefined : firstChangedInput(runs[results.length], commands);
    results.push({ workflowId, error: error ? `${error.name}: ${error.message}` : changed && `Input: ${changed}` });
    commands = [];
  }
  return results;
}

const logger = new DefaultLogger('ERROR', () => {});
Runtime.install({ logger, telemetryOptions: { logging: { filter: 'off', forward: {} } } });
const beside = (path: string) => fileURLToPath(new URL(path, import.meta.url));
async function bundle(workflowsPath: string, ...interceptors: string[]) {
  const workflowInterceptorModules = [...interceptors, beside('capture-inputs.ts')];
  // As in a worker, Muster's own modules are shared by all runs. Only its bundle has interceptors.
  const preloadModules = interceptors.length > 0 ? [workflowsPath, ...interceptors] : [];
  return (await bundleWorkflowCode({ workflowsPath, workflowInterceptorModules, preloadModules, logger })).code;
}
const code = await bundle(join(DIST, 'workflows', 'index.js'), join(DIST, 'workflows', 'interceptors.js'));

const [folder = RECORDINGS, changes = '[]'] = process.argv.slice(2);
const runs = await loadHistories(folder);
const [users, own] = [true, false].map((isUsers) =>
  runs.filter((run) => USERS_TYPES.includes(typeOf(run)) === isUsers),
);
const outcomes = [await replay(code, own)];
if (users.length > 0) outcomes[0].push(...(await replay(await bundle(beside('../support/holder-workflow.ts')), users)));
const servers = runs.filter((run) => typeOf(run) === 'provisionServer').slice(0, RUNS_FOR_A_CHANGE);
for (const [from, to] of JSON.parse(changes)) {
  if (!code.includes(from)) throw new Error(`The bundle has no ${from}`);
  outcomes.push(await replay(code.replace(from, to), servers));
}
console.log(JSON.stringify(outcomes));
