import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { harvestHistories } from '../replay/harvest.js';
import type { LoggedRequest } from '../support/fault-proxy.js';
import type { Stage } from './stage.js';
import { type Entry, Violation } from './story.js';

const LINES_SHOWN = 60;

export function summary({ story, checker, t }: Stage) {
  const tally = (title: string, counts: Map<string, number>) => {
    const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
    const parts = [...counts].sort(([, a], [, b]) => b - a).map(([kind, count]) => `${kind}: ${count}`);
    return `${total} ${title}${total > 0 ? ` (${parts.join(', ')})` : ''}`;
  };
  const { proxy } = t.cloud;
  return [
    tally('faults', story.faults),
    tally('actions', story.actions),
    `${proxy.count()} requests, ${proxy.creates().length} server creates, ${checker.readings} readings by the checker`,
  ].join('\n');
}

/** The end of the story, as far as it bears on the failure. All of it is kept in a folder, with the logs and histories. */
export async function tellStory({ story, t, subjects, lettings }: Stage, failure: unknown) {
  const requests = t.cloud.proxy.requests(({ method, fault }) => method !== 'GET' || Boolean(fault));
  const all = [...story.entries, ...requests.map(entryOf)].sort((a, b) => a.atMs - b.atMs);
  const line = ({ atMs, ref, text }: Entry) => `${story.clock(atMs)} ${ref ? `${ref}: ` : ''}${text}`;

  const ref = failure instanceof Violation ? failure.ref : undefined;
  const shown = all.filter((entry) => !entry.text.startsWith('GET') && (!ref || (entry.ref ?? ref) === ref));
  const wanted = subjects.filter((subject) => subject.wanted).map((subject) => subject.ref);
  const open = ref?.startsWith('lease/') ? [ref, ...lettings.refs] : ref ? [ref] : [...wanted, ...lettings.refs];
  const explanations = await Promise.all(
    open.map((ref) =>
      t.muster.explain(ref).then(
        ({ status, story: told }) => [
          JSON.stringify(status),
          ...told.slice(-10).map(({ at, text }) => line({ atMs: Date.parse(at), ref, text })),
        ],
        (error: Error) => [`${ref}: ${error.message}`],
      ),
    ),
  );

  const folder = await mkdtemp(join(tmpdir(), 'muster-chaos-story-'));
  await harvestHistories(t.temporal, folder);
  const began = `Began at ${new Date(story.beganAtMs).toISOString()}`;
  await writeFile(join(folder, 'story.txt'), [began, ...all.map(line)].join('\n'));
  await writeFile(join(folder, 'workers.log'), t.logs().join('\n'));
  return [
    ...shown.slice(-LINES_SHOWN).map(line),
    '\nAs Muster tells it:',
    ...explanations.flat(),
    `\nThe whole story, the workers' logs and the histories are in ${folder}`,
  ].join('\n');
}

function entryOf({ receivedAt, method, service, path, body, fault, upstreamStatus }: LoggedRequest): Entry {
  const { server, volume, name, target } = (body ?? {}) as Record<string, { name?: string } | undefined>;
  const about = server?.name ?? volume?.name ?? name ?? target;
  const outcome = [fault, upstreamStatus ? `the cloud said ${upstreamStatus}` : 'not forwarded'].filter(Boolean);
  return { atMs: receivedAt, text: `${method} ${service} ${path}${about ? ` ${about}` : ''}: ${outcome.join('; ')}` };
}
