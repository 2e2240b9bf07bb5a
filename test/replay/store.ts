import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import { historyFromJSON, historyToJSON, type History } from '@temporalio/common/lib/proto-utils';

/** A folder for each recording, and in it a file for each workflow type. Released ones are never changed or removed. */
const FOLDER = fileURLToPath(new URL('histories', import.meta.url));

export interface Recorded {
  workflowId: string;
  history: History;
}

export async function saveHistories(recording: string, type: string, runs: Recorded[]) {
  const file = join(FOLDER, recording, `${type}.json.gz`);
  const plain = runs.map(({ workflowId, history }) => ({ workflowId, history: JSON.parse(historyToJSON(history)) }));
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, gzipSync(JSON.stringify(plain)), { flag: 'wx' });
}

export async function loadHistories(): Promise<Recorded[]> {
  const names = (await readdir(FOLDER, { recursive: true })).filter((name) => name.endsWith('.json.gz'));
  const files = await Promise.all(names.map((name) => readFile(join(FOLDER, name))));
  return files
    .flatMap((bytes) => JSON.parse(gunzipSync(bytes).toString()))
    .map(({ workflowId, history }) => ({ workflowId, history: historyFromJSON(history) }));
}
