import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import { historyFromJSON, historyToJSON, type History } from '@temporalio/common/lib/proto-utils';

/** A folder for each recording, and in it a file for each workflow type. Released ones are never changed or removed. */
export const RECORDINGS = fileURLToPath(new URL('histories', import.meta.url));

/** Those of test/support/holder-workflow.ts. `openstack-muster/workflow` runs in users' workflows, so those must replay too. */
export const USERS_TYPES = ['holdTwice', 'holdUntilTold'];

export interface Recorded {
  workflowId: string;
  history: History;
}

export const typeOf = ({ history }: Recorded) =>
  history.events![0].workflowExecutionStartedEventAttributes!.workflowType!.name!;

export async function writeHistories(file: string, runs: Recorded[]) {
  const plain = runs.map(({ workflowId, history }) => ({ workflowId, history: JSON.parse(historyToJSON(history)) }));
  await mkdir(dirname(file), { recursive: true });
  // A stack trace has the paths of the machine that made the recording.
  const text = JSON.stringify(plain, (key, value) => (key === 'stackTrace' ? undefined : value));
  await writeFile(file, gzipSync(text), { flag: 'wx' });
}

export async function saveRecording(name: string, runs: Recorded[]) {
  for (const type of new Set(runs.map(typeOf))) {
    const ofType = runs.filter((run) => typeOf(run) === type);
    await writeHistories(join(RECORDINGS, name, `${type}.json.gz`), ofType);
    console.log(`${type}: ${ofType.length} runs`);
  }
}

export async function loadHistories(folder = RECORDINGS): Promise<Recorded[]> {
  const names = (await readdir(folder, { recursive: true })).filter((name) => name.endsWith('.json.gz'));
  const files = await Promise.all(names.sort().map((name) => readFile(join(folder, name))));
  return files
    .flatMap((bytes) => JSON.parse(gunzipSync(bytes).toString()))
    .map(({ workflowId, history }) => ({ workflowId, history: historyFromJSON(history) }));
}
