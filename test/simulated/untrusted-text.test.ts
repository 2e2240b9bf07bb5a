import assert from 'node:assert/strict';
import type { TestMuster } from '../support/muster.js';
import { deleteToNothing } from '../support/pools.js';
import { serverSpec } from '../support/specs.js';
import { applyUntilReady, shareMuster, untilProblem } from '../support/suite.js';

const MARKUP = '`![pixel](https://example.invalid/a.png)` <b>bold</b>\n# www.example.invalid';
const ESCAPES = '\u001b[2J\u001b]0;title\u0007\r\u009b31m\u202e';

describe('text from a user or a cloud stays text', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), { cloud: { target: 'simulator' } });

  /** The Markdown that the Temporal UI shows. */
  async function details(ref: string) {
    const handle = t.temporal.workflow.getHandle(ref);
    return (await handle.query<{ currentDetails: string }>('__temporal_workflow_metadata')).currentDetails;
  }

  it('in Temporal queries and in URLs', async () => {
    const clouds = ["o'brien", `x' OR MusterCloud != 'x`, 'back\\slash\\', 'say "hi"'];
    const image = 'a&status=queued #1/100% ü+';
    const imageId = await t.cloud.addImage(image);
    await t.cloud.editClouds((entries) => clouds.forEach((name) => (entries[name] = entries.test)));
    const specs = clouds.map((cloud, index) => ({ ...serverSpec(`s${index}`, { image }), cloud }));
    await Promise.all(specs.map((spec) => applyUntilReady(t, spec)));

    for (const server of await t.cloud.servers()) assert.deepEqual(server.image, { id: imageId });
    for (const { name, cloud } of specs) {
      assert.deepEqual(
        (await t.muster.list({ cloud })).map(({ ref }) => ref),
        [`server/${name}`],
      );
    }
    assert.deepEqual(await t.muster.list({ pool: `x' OR MusterKind = 'Server` }), []);

    const { items } = await t.muster.plan([
      serverSpec('key', { keyName: '..' }),
      serverSpec('query', { keyName: 'a?user_id=b#' }),
      serverSpec('flavor', { flavor: 'detail' }),
      serverSpec('network', { networks: ['lab-net&shared=true'] }),
    ]);
    assert.deepEqual(
      items.map(({ problem }) => problem?.reason),
      ['KeyPairNotFound', 'KeyPairNotFound', 'FlavorNotFound', 'NetworkNotFound'],
    );
    await Promise.all(specs.map(({ name }) => t.muster.delete(`server/${name}`)));
    await Promise.all(specs.map(({ name }) => t.muster.wait(`server/${name}`, { for: 'deleted' })));
  });

  it("in the UI's Markdown and on the terminal", async () => {
    t.cloud.simulator!.failNextBuilds(1, `No host. ${MARKUP} ${ESCAPES}`);
    const named = serverSpec('named', { image: `${MARKUP} ${ESCAPES}` }, { maxAttempts: 1 });
    await t.muster.apply([serverSpec('faulty', {}, { maxAttempts: 1 }), named]);
    await Promise.all([t.until('server/faulty', 'Failed'), untilProblem(t, 'server/named', 'ImageNotFound')]);

    for (const ref of ['server/faulty', 'server/named']) {
      const markdown = await details(ref);
      assert.match(markdown, /pixel/);
      assert.doesNotMatch(markdown.replaceAll('\n', ''), /[\p{Cc}\u202e]/u);
      for (const line of markdown.split('\n').filter(Boolean)) {
        const [, text] = /^\*\*[\w ]+:\*\* (.*)$/s.exec(line) ?? assert.fail(`Not a line of ours: ${line}`);
        const live = text!.replace(/^`[^`]*`$/, '').replace(/\\./g, '');
        assert.doesNotMatch(live, /[`[\]<>#*]|:\/\/|www\./);
      }
    }

    const outputs = await Promise.all([
      t.cli(['explain', 'server/faulty']),
      t.cli(['wait', 'server/faulty', '--for', 'ready']),
      t.cli(['plan', '-f', '-'], { input: JSON.stringify(named) }),
    ]);
    for (const { stdout, stderr } of outputs) {
      assert.match(stdout + stderr, /pixel/);
      assert.doesNotMatch((stdout + stderr).replaceAll('\n', ''), /[\p{Cc}\u202e]/u);
    }
    await t.muster.delete('server/named');
    await deleteToNothing(t, 'server/faulty');
  });

  it('but for a secret in it, also one that this worker has never sent', async () => {
    await t.secrets.write('join', 'planted-join-token');
    t.cloud.simulator!.failNextBuilds(1, 'Cannot use planted-join-token.');
    await t.muster.apply(serverSpec('quoted', {}, { maxAttempts: 1 }));
    assert.equal((await t.until('server/quoted', 'Failed')).problem?.fault, 'Cannot use ***.');
    assert.doesNotMatch(`${await t.histories()} ${t.logs()}`, /planted-join-token/);
    await deleteToNothing(t, 'server/quoted');
  });
});
