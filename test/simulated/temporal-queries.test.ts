import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../support/eventually.js';
import { ROOT } from '../support/muster-process.js';
import { startMuster } from '../support/muster.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { applyUntilReady, untilProblem } from '../support/suite.js';
import { listRuns, terminate } from '../support/temporal-runs.js';

const PAGE = readFileSync(join(ROOT, 'docs', 'temporal-ui.md'), 'utf8');

const ROWS = {
  'Resources, without members': 'pool/ci server/astray server/typo server/web',
  'Whatever has a problem': 'server/astray server/typo',
  'Whatever needs a person': 'server/astray',
  'Whatever is not Ready': 'server/astray server/typo',
  'Problems of one reason': 'server/typo',
  'The members of one pool': 'server/ci-0',
  'Everything in one cloud': 'lease/job pool/ci server/ci-0 server/typo server/web',
  'Whatever is paused': 'server/web',
  'Open leases': 'lease/job',
  'Terminated resources': 'server/cut',
  'Deleted resources': 'server/cancelled server/deleted',
  'Every run of one resource': 'server/web',
  "Muster's own workflows": 'audit ledger',
};

describe("the manual's page on the Temporal UI", () => {
  it('has list queries that give the rows they promise', async () => {
    const t = await startMuster();
    const slowly = { backoff: { initial: '1h', max: '1h' } };
    const others = ['web', 'cut', 'deleted', 'cancelled'].map((name) => serverSpec(name));
    await Promise.all([
      ...[poolSpec('ci', 1), ...others].map((spec) => applyUntilReady(t, spec)),
      t.muster.apply([serverSpec('typo', { image: 'nope' }, slowly), { ...serverSpec('astray'), cloud: 'nowhere' }]),
    ]);
    await Promise.all([
      t.muster.lease('job', { pool: 'ci' }),
      t.muster.pause('server/web'),
      t.muster.delete('server/deleted'),
      t.temporal.workflow.getHandle('server/cancelled').cancel(),
      terminate(t.temporal, 'server/cut'),
      untilProblem(t, 'server/typo', 'ImageNotFound'),
    ]);

    const section = PAGE.split(/^## /m).find((text) => text.startsWith('List queries'))!;
    const queries = [...section.matchAll(/^\| (.+?) +\| `(.+)` +\|$/gm)];
    assert.deepEqual(
      queries.map(([, title]) => title),
      Object.keys(ROWS),
    );
    for (const [, title, query] of queries) {
      await eventually(async () => {
        const ids = (await listRuns(t.temporal, query)).map((run) => run.workflowId.replace(/\/project\/.*/, ''));
        assert.equal(ids.sort().join(' '), ROWS[title!], title);
        return true;
      });
    }
  });
});
