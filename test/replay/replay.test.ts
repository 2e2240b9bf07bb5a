import assert from 'node:assert/strict';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buildActivities } from '../../activities/index.js';
import * as workflows from '../../workflows/index.js';
import { ROOT } from '../support/muster-process.js';
import { tempFolder } from '../support/temp-folder.js';
import { decode, pathsOf, stepsOf } from './paths.js';
import { failuresOf, replay } from './replay.js';
import { loadHistories, type Recorded, RECORDINGS, typeOf, USERS_TYPES, writeHistories } from './store.js';

/** What the first group of `pattern` matches, anywhere in the workflows and what they import. */
async function namesInSource(pattern: RegExp) {
  const names = new Set<string>();
  for (const folder of ['protocol', 'workflows'].map((name) => join(ROOT, name))) {
    for (const file of (await readdir(folder, { recursive: true })).filter((name) => name.endsWith('.ts'))) {
      for (const [, name] of (await readFile(join(folder, file), 'utf8')).matchAll(pattern)) names.add(name);
    }
  }
  return [...names];
}

describe('recorded histories', () => {
  let runs: Recorded[];
  before(async () => void (runs = await loadHistories()));

  it('cover every workflow type, with failures, pauses and continue-as-new', () => {
    const typesWith = (has: (event: NonNullable<Recorded['history']['events']>[number]) => unknown) =>
      new Set(runs.filter(({ history }) => history.events!.some(has)).map(typeOf));
    const resources = ['maintainPool', 'provisionHost', 'provisionServer'];

    assert.deepEqual(new Set(runs.map(typeOf)), new Set([...Object.keys(workflows), ...USERS_TYPES]));
    assert.deepEqual(
      typesWith((event) => event.workflowExecutionSignaledEventAttributes?.signalName === 'pause'),
      new Set(resources),
    );
    assert.deepEqual(
      typesWith((event) => event.workflowExecutionContinuedAsNewEventAttributes),
      new Set([...resources, 'keepLedger', 'auditScope', 'holdLease']),
    );
    assert.deepEqual(
      typesWith((event) => String(event.userMetadata?.summary?.data).includes('Back off')),
      new Set(resources),
    );
  });

  it('have every activity, signal, update and patch', async () => {
    const sets = buildActivities({ env: {} } as never);
    const activities = Object.keys({ ...sets.regular, ...sets.creates });
    const signals = await namesInSource(/Signal = signal(?:<.*>)?\('(\w+)'\)/g);
    const updates = await namesInSource(/Update = update<.*>\('(\w+)'\)/g);
    const patches = await namesInSource(/\bpatched\w*\('([\w-]+)'\)/g);
    assert.ok(activities.length >= 38 && signals.length >= 10 && updates.length >= 3);

    const recorded = new Set(runs.flatMap(stepsOf).map((step) => step.split(' ', 2).join(' ')));
    const wanted = Object.entries({ activity: activities, signal: signals, update: updates, patch: patches });
    assert.deepEqual(
      wanted.flatMap(([kind, names]) => names.map((name) => `${kind} ${name}`)).filter((step) => !recorded.has(step)),
      [],
    );
  });

  it('have the second layer of retry, timeouts, member recovery and drains', () => {
    const wanted = {
      provisionServer: [
        ...['timer Call again', 'timeout heartbeat', 'timeout schedule to start', 'failed local reserve'],
        ...['cancel createServer', 'timer Wait for', 'activity deregister > timer Wait for', 'signal delete'],
        ...['signal retry', 'signal nudge strays', 'signal nudge unreachable', 'failed signal'],
      ],
      maintainPool: [
        ...['timer Call again', 'activity takeCensus', 'failed child start', 'failed signal'],
        ...['signal delete', 'signal keep', 'signal retry', 'signal nudge', 'signal nudge unreachable'],
      ],
      provisionHost: [
        ...['timer Call again', 'signal keep', 'signal retry', 'signal nudge'],
        ...['inspect', 'manage', 'release', 'end maintenance', 'power'].map(
          (action) => `activity changeNode ${action}`,
        ),
      ],
      keepLedger: ['activity findUnclaimed', 'failed local readUsage', 'end'],
      auditScope: ['end'],
    };
    const recorded = new Set(runs.flatMap((run) => [...pathsOf(run)]));
    const paths = Object.entries(wanted).flatMap(([type, some]) => some.map((path) => `${type}: ${path}`));
    assert.deepEqual(
      paths.filter((path) => !recorded.has(path)),
      [],
    );
  });

  it('replay if a new worker answered an activity of the first release, whose workflow ignored the new keys', async () => {
    const added = { register: { notYetMs: 1, hasHealth: true }, deregister: { mayPoll: true, hasAfterDelete: true } };
    const mixed = (await loadHistories(join(RECORDINGS, 'first-release-faults'))).filter(({ history: { events } }) => {
      const answers = events!.flatMap(({ activityTaskCompletedEventAttributes: done }) => {
        const scheduled = done && events![Number(done.scheduledEventId) - 1].activityTaskScheduledEventAttributes;
        const keys = scheduled && added[scheduled.activityType!.name!];
        return keys ? [{ payload: done.result!.payloads![0], keys }] : [];
      });
      for (const { payload, keys } of answers)
        payload.data = Buffer.from(JSON.stringify({ ...decode(payload), ...keys }));
      return answers.length > 0;
    });
    assert.ok(mixed.some((run) => [...pathsOf(run)].includes('provisionServer: activity deregister > timer Wait for')));
    const folder = await tempFolder();
    await writeHistories(join(folder, 'mixed.json.gz'), mixed);
    assert.deepEqual(failuresOf((await replay(folder))[0]), []);
  });

  describe("on today's workflows", () => {
    let outcomes: Awaited<ReturnType<typeof replay>>;
    before(async () => {
      outcomes = await replay(RECORDINGS, [
        ['.pollForFault(', '.readServer('],
        ['function newAttempt(server) {', 'function newAttempt(server) { Math.random();'],
      ]);
    });

    it('replay, with the same inputs', () => {
      assert.equal(outcomes[0].length, runs.length);
      assert.deepEqual(failuresOf(outcomes[0]), []);
    });

    it('catch another activity', () => {
      assert.ok(failuresOf(outcomes[1]).length > 0);
      for (const failure of failuresOf(outcomes[1])) assert.match(failure, /^server\/.* DeterminismViolationError/);
    });

    it("catch one more random draw, which changes an attempt's id", () => {
      assert.ok(failuresOf(outcomes[2]).some((failure) => /Input: .*\.(attempt|id) was/.test(failure)));
    });
  });
});
