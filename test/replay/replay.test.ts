import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import * as workflows from '../../workflows/index.js';
import { loadHistories, type Recorded } from './store.js';

const typeOf = ({ history }: Recorded) =>
  history.events![0].workflowExecutionStartedEventAttributes!.workflowType!.name!;

/** In a process of its own, as Temporal's runtime is one to a process and the other tests' workers configure it. */
async function replay(...change: string[]): Promise<{ workflowId: string; error?: string }[]> {
  const program = fileURLToPath(new URL('replayer.ts', import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, ['--import=tsx', program, ...change]);
  return JSON.parse(stdout);
}

describe('recorded histories', () => {
  it('cover every workflow type, with failures, pauses and continue-as-new', async () => {
    const runs = await loadHistories();
    const typesWith = (has: (event: NonNullable<Recorded['history']['events']>[number]) => unknown) =>
      new Set(runs.filter(({ history }) => history.events!.some(has)).map(typeOf));
    const resources = ['maintainPool', 'provisionHost', 'provisionServer'];

    assert.deepEqual(new Set(runs.map(typeOf)), new Set(Object.keys(workflows)));
    assert.deepEqual(
      typesWith((event) => event.workflowExecutionSignaledEventAttributes?.signalName === 'pause'),
      new Set(resources),
    );
    assert.deepEqual(
      typesWith((event) => event.workflowExecutionContinuedAsNewEventAttributes),
      new Set([...resources, 'keepLedger', 'auditScope']),
    );
    assert.deepEqual(
      typesWith((event) => String(event.userMetadata?.summary?.data).includes('Back off')),
      new Set(resources),
    );
  });

  it("replay on today's workflows", async () => {
    const results = await replay();
    assert.equal(results.length, (await loadHistories()).length);
    assert.deepEqual(
      results.filter(({ error }) => error),
      [],
    );
  });

  it('catch a breaking change', async () => {
    const broken = (await replay('.awaitBuild(', '.readServer(')).filter(({ error }) => error);
    assert.ok(broken.length > 0);
    for (const { workflowId, error } of broken)
      assert.match(`${workflowId} ${error}`, /^server\/.* DeterminismViolationError/);
  });
});
