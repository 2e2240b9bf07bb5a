import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { refOf } from '../../model/ref.js';
import type { Spec } from '../../model/spec.js';
import { eventually } from '../support/eventually.js';
import { hostSpec, IMAGE, operator, verbsSent } from '../support/ironic.js';
import { CLI } from '../support/muster-process.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { stateful, volumeIds } from '../support/parts.js';
import { idsByName, serverNames } from '../support/pools.js';
import { poolSpec, serverSpec } from '../support/specs.js';
import { tempFolder } from '../support/temp-folder.js';
import { runOnTerminal } from '../support/terminal.js';

const PRUNE = '--prune -l env=prod';
const prod = <S extends Spec>(spec: S): S => ({ ...spec, labels: { env: 'prod' } });
const start = () => startMuster({ workerOptions: { auditInterval: '1h' } });

async function applyAll(t: TestMuster, specs: Spec[], consent = {}) {
  await t.muster.apply(specs, consent);
  await Promise.all(specs.map((spec) => t.until(refOf(spec), 'Ready')));
}

async function run(t: TestMuster, line: string, code: number, specs: Spec[] = []) {
  const result = await t.cli(line.split(' '), { input: JSON.stringify(specs) });
  assert.equal(result.code, code, `muster ${line}\n${result.stdout}${result.stderr}`);
  return result;
}

describe('prune', () => {
  it('deletes only what has the label, is not in the files, is not protected and was shown', async () => {
    const t = await start();
    const [pool, unlabelled] = [prod(poolSpec('ci', 1)), serverSpec('moved')];
    const others = [prod(serverSpec('old')), { ...prod(serverSpec('safe')), protect: true }, serverSpec('bystander')];
    await applyAll(t, [pool, prod(unlabelled), ...others]);
    await eventually(async () => (await t.muster.list({ selector: 'env=prod' })).length === 4);
    t.cloud.proxy.resetLog();

    for (const [specs, selector, message] of [
      [[], 'env=prod', /no specs/],
      [[unlabelled], 'env=prod', /None of the specs/],
      [[pool], 'env!=test', /only != terms/],
      [[pool], '', /not a selector/],
      [[pool], undefined, /needs a selector/],
    ] as const)
      await assert.rejects(t.muster.prune(specs, { selector: selector! }), { code: 'InvalidArgument', message });

    const bigger = prod(serverSpec('moved', { flavor: 'small' }));
    const [noSelector, noPrune, noYes, refused] = await Promise.all([
      run(t, 'apply -f - --prune --yes', 2, [prod(serverSpec('new'))]),
      run(t, 'apply -f - -l env=prod', 2, [prod(serverSpec('new'))]),
      run(t, `apply -f - ${PRUNE}`, 2, [prod(serverSpec('new'))]),
      run(t, `apply -f - ${PRUNE} --yes`, 2, [pool, bigger]),
    ]);
    assert.match(noSelector.stderr + noPrune.stderr + noYes.stderr, /needs a selector[^]*Add --prune[^]*Add --yes/);
    assert.match(refused.stderr, /Nothing was pruned[^]*server\.flavor/);
    const stopped = await t.muster.plan([pool, bigger], { prune: 'env=prod' });
    assert.deepEqual(stopped.items[1]!.changes, [
      { key: 'server.flavor', from: 'tiny', to: 'small', effect: 'new-machine' },
    ]);
    assert.equal(stopped.prune!.map(({ action }) => action).join(), 'refused,refused');

    const renamed = { ...prod(serverSpec('renamed')), existing: (await idsByName(t)).old };
    const [spared] = await t.muster.prune([pool, renamed], { selector: 'env=prod', only: ['server/old'] });
    assert.match(spared!.message!, /server\/old has the server that server\/renamed imports/);
    const unknown = { ...renamed, existing: '00000000-0000-4000-8000-000000000000' };
    const badImport = await run(t, `apply -f - ${PRUNE} --yes --adopt --detach`, 1, [pool, unlabelled, unknown]);
    assert.match(badImport.stderr, /server\/old is not pruned while a spec is refused/);
    assert.deepEqual(t.cloud.proxy.writes(), []);
    await t.muster.delete('server/renamed');
    await t.muster.wait('server/renamed', { for: 'deleted' });

    const plan = await t.muster.plan([pool, unlabelled], { prune: 'env=prod' });
    assert.match(plan.items[1]!.warnings!.join(), /does not match env=prod/);
    assert.deepEqual(
      [plan.ok, ...plan.prune!.map(({ ref, action }) => `${action} ${ref}`)],
      [false, 'delete server/old', 'refused server/safe'],
    );

    const file = join(await tempFolder(), 'specs.json');
    await writeFile(file, JSON.stringify([pool, unlabelled]));
    const asking = runOnTerminal([process.execPath, CLI, 'apply', '-f', file, ...PRUNE.split(' ')], t.env);
    await asking.printed(/server\/old {2}to prune[^]*loses root disk[^]*delete server\/old\? \[y\/N\]/);
    await applyAll(t, [prod(serverSpec('late'))]);
    const { code, stdout } = await asking.answer('y');
    assert.equal(code, 1, stdout);
    assert.match(stdout, /server\/old +pruned +Deleted[^]*server\/safe is protected/);
    assert.deepEqual(await serverNames(t), ['bystander', 'ci-0', 'late', 'moved', 'safe']);
  });
});

describe('delete', () => {
  it('takes several references, files and a selector, and nothing if one is refused', async () => {
    const t = await start();
    const [db, safe] = [serverSpec('db', stateful('keep')), { ...serverSpec('safe'), protect: true }];
    await applyAll(t, [db, safe, serverSpec('a'), serverSpec('b'), prod(poolSpec('ci', 1))]);
    t.cloud.proxy.resetLog();

    const asking = runOnTerminal([process.execPath, CLI, 'delete', 'server/db', 'pool/ci'], t.env);
    const [guarded, mistyped, elsewhere] = await Promise.all([
      runOnTerminal([process.execPath, CLI, 'delete', 'server/a', 'server/safe'], t.env).ended,
      run(t, 'delete server/a server/typo --yes', 1),
      run(t, 'delete -f - --yes', 2, [{ ...db, cloud: 'other' }]),
    ]);
    assert.deepEqual(
      [guarded.code, /is protected/.test(guarded.stdout), /y\/N/.test(guarded.stdout)],
      [2, true, false],
    );
    assert.match(mistyped.stderr + elsewhere.stderr, /server\/typo[^]*its file says other/);
    await assert.rejects(t.muster.planDelete({ selector: 'env!=prod' }), { code: 'InvalidArgument' });
    await asking.printed(
      /loses root disk, address [\d.]+, floating IP [\d.]+\s+keeps data volume data[^]*ci-0[^]*y\/N/,
    );
    assert.equal((await asking.answer('n')).code, 1);
    assert.deepEqual(t.cloud.proxy.writes(), []);

    const results = await Promise.all([
      run(t, 'delete server/a --yes --json --detach', 0),
      run(t, 'delete server/b -f - --yes --json', 0, [db, serverSpec('never')]),
      run(t, 'delete -l env=prod --yes --json', 0),
    ]);
    const [one, ...several] = results.map(({ stdout }) => JSON.parse(stdout));
    assert.deepEqual(one, { ref: 'server/a', requested: 'delete' });
    assert.deepEqual(
      several.map((all) => all.map(({ ref, status }) => `${ref} ${status.phase}`)),
      [['server/b Deleted', 'server/db Deleted'], ['pool/ci Deleted']],
    );
    await eventually(async () => (await serverNames(t)).join() === 'safe');
    assert.equal((await volumeIds(t)).length, 1);
  });

  it("says that a host's disks will be erased exactly when they will", async () => {
    const t = await start();
    const running = await t.cloud.createNode({ name: 'adopted' });
    await operator(t.cloud).move(running.uuid, 'manage', 'adopt');
    const [deployed, idle] = [hostSpec(t.cloud, 'deployed'), hostSpec(t.cloud, 'idle', { image: undefined })];
    const adopted = hostSpec(t.cloud, 'adopted', { name: 'adopted', bootMac: undefined });
    const hosts = [deployed, idle, adopted];
    await applyAll(t, hosts, { adopt: true });

    const redeployed = { ...deployed, image: { ...IMAGE, checksum: 'cd'.repeat(32) } };
    const { items } = await t.muster.plan([redeployed, { ...idle, bootMode: 'uefi' }], { replace: true });
    assert.deepEqual(
      items.map(({ action, changes, lost }) => [action, changes![0]!.effect, lost?.[0]!.kind]),
      [
        ['replace', 'new-machine', 'hostDisks'],
        ['update', 'in-place', undefined],
      ],
    );

    const deletions = await t.muster.planDelete(hosts.map(refOf));
    assert.match(deletions[0]!.notes.join(), /its disks will be erased/);
    const erased = hosts.map(async (host) => {
      const { nodeUuid } = await t.status(refOf(host));
      await t.muster.delete(refOf(host));
      await t.muster.wait(refOf(host), { for: 'deleted' });
      return verbsSent(t.cloud, nodeUuid).includes('deleted');
    });
    assert.deepEqual(await Promise.all(erased), [true, false, false]);
    assert.deepEqual(
      deletions.map(({ lost }) => lost !== undefined),
      [true, false, false],
    );
  });
});

describe('plan', () => {
  it('foretells a new image, a protection against it, and the volumes of a scale-down', async () => {
    const t = await start();
    const old = await t.cloud.addImage('runner');
    const pool = poolSpec('db', 2, { ...stateful('delete'), image: 'runner' });
    const safe = { ...serverSpec('safe', { image: 'runner' }), protect: true };
    await applyAll(t, [pool, safe]);
    await t.cloud.repointImage('runner', old);

    const smaller = { ...pool, replicas: 1 };
    const [rolled, refused] = (await t.muster.plan([smaller, safe], { replace: true })).items;
    assert.equal(refused!.action, 'refused');
    await assert.rejects(t.muster.apply(safe, { replace: true }), { code: 'Refused', message: refused!.notes[0] });
    assert.deepEqual(
      [...rolled!.going!.map(({ action, ref }) => `${action} ${ref}`), ...rolled!.lost!.map(({ kind }) => kind)],
      ['delete server/db-1', 'replace server/db-0', 'rootDisk', 'dataVolume', 'fixedIp', 'floatingIp', 'rootDisk'],
    );

    await t.muster.apply(smaller, { replace: true });
    await t.muster.wait('pool/db');
    const ids = Object.values(await idsByName(t));
    assert.deepEqual([ids.length, rolled!.going!.some(({ serverId }) => ids.includes(serverId!))], [2, false]);
    assert.deepEqual(await volumeIds(t), [rolled!.kept![0]!.id]);
  });
});
