import assert from 'node:assert/strict';
import { renderExplanation } from '../../cli/render/status.js';
import { asYaml } from '../../cli/render/yaml.js';
import { parseSpecs } from '../../client/index.js';
import { POOL, SERVER, SERVER_YAML } from '../client/samples.js';
import { eventually } from '../support/eventually.js';
import { cleanEnv, startCli } from '../support/muster-process.js';
import { startMuster } from '../support/muster.js';
import { applyUntilReady } from '../support/suite.js';

describe('looking at resources', () => {
  it('get shows what each was built from, and a spec that applies as unchanged; doctor checks every cloud', async () => {
    const t = await startMuster({ workerOptions: { auditInterval: '1h' } });
    const server = { ...POOL.server, networks: ['lab-net'] };
    const pool = { ...POOL, replicas: 1, labels: { env: 'prod' }, protect: true, server };
    await Promise.all([applyUntilReady(t, pool), applyUntilReady(t, SERVER)]);
    await t.muster.apply({ ...pool, server: { ...server, flavor: 'small', userData: '#cloud-config\nruncmd: []\n' } });
    await eventually(async () => (await t.muster.list({ pool: 'ci' }))[0]!.outdated);
    assert.deepEqual((await t.muster.get('server/ci-0')).labels, pool.labels);
    await t.cloud.editClouds((clouds) => {
      for (const name of Object.keys(clouds)) if (name !== 'test') delete clouds[name];
      clouds.wrong = { ...clouds.test, auth: { ...clouds.test.auth, password: 'wrong' } };
    });

    const lines = ['get pool ci', 'get -l env=prod', 'get pool/ci --spec', 'get server/ci-0 --spec', 'doctor'];
    const [one, list, spec, member, doctor] = await Promise.all(lines.map((line) => t.cli(line.split(' '))));
    assert.match(one!.stdout, /Labels +env=prod\n +Protected +yes\n +Created .* ago\)\n/);
    assert.match(one!.stdout, /\nserver\/ci-0 +test +Ready +\d+[sm] +lab-image +tiny +nova +outdated, [\d.]+\n$/);
    assert.match(list!.stdout, /^REF .*\npool\/ci .* small +env=prod +1 of 1 ready, 1 outdated, protected\n$/);
    assert.deepEqual(await t.muster.apply(await parseSpecs(spec!.stdout)), [{ ref: 'pool/ci', outcome: 'unchanged' }]);
    assert.deepEqual([member!.code, member!.stdout], [2, '']);
    assert.match(member!.stderr, /muster get pool\/ci --spec/);
    assert.equal(doctor!.code, 1);
    assert.match(doctor!.stdout, /^test\n( {2}(ok|absent| ) .*\n)+\nwrong\n[^]* {2}failed /);
  });

  it('prints a spec that is safe on a terminal, and loses no character', async () => {
    const texts = ['a\nb\n', 'a\n\n  b \n---\n# c', ' a\n', 'a\n\n', '\n', 'a\r\n\tb', '\u001b[2J\u009b\u202e\ufeff'];
    const metadata = { no: '<<', '1.10': '1.10', null: 'null', empty: '', 'a: b': '*c' };
    for (const userData of [...texts, ...texts.map((template) => ({ template }))]) {
      const spec = { ...SERVER, server: { ...SERVER.server, metadata, userData } };
      assert.match(asYaml(spec), /^[ -~\n]+$/);
      assert.deepEqual(await parseSpecs(`${asYaml(spec)}\n`), [spec]);
    }
  });

  it('explain says who changed what, and what the console said', () => {
    const at = '2026-01-01T00:00:00.000Z';
    const lines = renderExplanation({
      status: { ...SERVER, ref: 'server/web', phase: 'Failed', paused: false, failures: {}, keptUntil: at },
      story: [{ at, text: 'Took a new spec.', by: 'ann@desk', revision: 2, changed: ['server.image', 'labels.env'] }],
      console: { ref: 'server/web', serverId: 'id', at, lines: ['Kernel panic'], saved: true },
    }).join('\n');
    assert.match(lines, /Kept until +2026-01-01T00:00:00Z/);
    assert.match(lines, /Took a new spec\. .*\(revision 2; changed server\.image, labels\.env; by ann@desk\)/);
    assert.match(lines, /console of server\/web.*\n {2}\| Kernel panic$/);
  });

  it('validate checks specs with no Temporal', async () => {
    const validate = (input: string, ...flags: string[]) =>
      startCli(['validate', '-f', '-', ...flags], { input, env: { ...cleanEnv(), TEMPORAL_ADDRESS: 'no address' } })
        .ended;
    const [good, bad] = await Promise.all([
      validate(SERVER_YAML),
      validate(SERVER_YAML.replace('image:', 'imgae:'), '--json'),
    ]);
    assert.deepEqual(good, { code: 0, stdout: 'server/web  valid\n', stderr: '' });
    const { ok, problems } = JSON.parse(bad.stdout);
    assert.deepEqual([bad.code, ok, problems[0].line], [2, false, 5]);
    assert.match(bad.stderr, /did you mean image/);
  });
});
