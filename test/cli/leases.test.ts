import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { cloudIds, serverIds, untilServers } from '../support/leases.js';
import type { TestMuster } from '../support/muster.js';
import { scalingPoolSpec } from '../support/specs.js';
import { applyUntilReady, shareMuster } from '../support/suite.js';

const node = (script: string, ...args: string[]) => ['--', process.execPath, '-e', script, ...args];
const WORK = 'console.log("working"); setInterval(() => {}, 1000)';

describe('leases on the command line', () => {
  let t: TestMuster;
  shareMuster((started) => (t = started), { cloud: { target: 'simulator' } });
  before(() => applyUntilReady(t, scalingPoolSpec('ci', { max: 2 }, { networks: ['lab-net'] })));
  afterEach(() => untilServers(t, 0));

  async function run(line: string, code = 0) {
    const result = await t.cli(line.split(' '));
    assert.equal(result.code, code, `muster ${line}\n${result.stdout}${result.stderr}`);
    return result;
  }

  it('are taken, shown, renewed and released', async () => {
    const held = JSON.parse((await run('lease job --pool ci --count 2 --ttl 10m --json')).stdout);
    assert.deepEqual([held.ref, held.kind, held.phase], ['lease/job', 'Lease', 'Ready']);
    assert.deepEqual(serverIds(held), await cloudIds(t));
    assert.deepEqual(Object.keys(held.machines[0]).sort(), ['addresses', 'cloud', 'name', 'pool', 'ref', 'serverId']);

    const [again, otherTerms, waiting] = await Promise.all([
      run('lease job --pool ci --count 2 --ttl 10m'),
      run('lease job --pool ci', 2),
      run('lease next --pool ci --detach'),
    ]);
    assert.match(again.stdout, new RegExp(`Uid +${held.uid}\\n.*Machine +ci-0 +10\\..*Machine +ci-1 `, 's'));
    assert.match(otherTerms.stderr, /exists with other terms: 2 machines of pool\/ci, with a ttl of 10m/);
    assert.match(waiting.stdout, /^lease\/next +Waiting\n.*PoolFull/s);

    await eventually(
      async () => (await t.muster.leases()).filter(({ phase, queued }) => phase === 'Ready' || queued).length === 2,
    );
    const [list, pool, explained, renewed] = await Promise.all(
      ['get leases', 'get pool/ci', 'explain lease/job', 'renew lease/job --ttl 0 --json'].map((line) => run(line)),
    );
    assert.match(list.stdout, /lease\/job +test +Ready +- +ci-0, ci-1; .*\nlease\/next +- +Waiting +PoolFull/);
    assert.match(pool.stdout, /2 of 2 ready, 2 leased, 1 lease in the queue.*held by lease\/job/s);
    assert.match(explained.stdout, /Given ci-0 and 1 more by pool\/ci after/);
    assert.equal(JSON.parse(renewed.stdout).expiresAt, undefined);

    await run('release lease/next');
    assert.match((await run('release lease/job')).stdout, /^lease\/job +Deleted +released\n$/);
    const [, late] = await Promise.all([run('release lease/job'), run('renew lease/job', 1)]);
    assert.match(late.stderr, /lease\/job was released\.\n.*nothing revives it/);
  });

  it('last as long as the command of muster run, which gets its machines and no shell', async () => {
    const script = 'console.log(JSON.stringify([process.argv.slice(1), process.env])); process.exit(7)';
    const args = ['$HOME; `id` *', 'two words'];
    const { code, stdout } = await t.cli(['run', '--pool', 'ci', '--count', '2', ...node(script, ...args)]);
    const [given, env] = JSON.parse(stdout);
    assert.deepEqual([code, given], [7, args]);
    const addresses = JSON.parse(env.MUSTER_MACHINES).map(({ addresses: [first] }) => first.address);
    assert.equal(addresses.length, 2);
    assert.equal(env.MUSTER_ADDRESSES, addresses.join(' '));
    assert.equal((await t.muster.wait(env.MUSTER_LEASE, { for: 'deleted' })).ended, 'released');

    assert.match((await run('run --pool ci -- no-such-program', 127)).stderr, /Cannot run no-such-program/);
  });

  it('are released on Ctrl-C, both while muster run waits and while its command runs', async () => {
    const working = t.startCli(['run', '--pool', 'ci', '--count', '2', '--name', 'working', ...node(WORK)]);
    await working.printed(/^working$/m);
    const waiting = t.startCli(['run', '--pool', 'ci', '--name', 'waiting', ...node(WORK)]);
    await waiting.printed(/PoolFull/);
    for (const [ref, cli] of [
      ['lease/waiting', waiting],
      ['lease/working', working],
    ] as const) {
      assert.equal((await cli.end('SIGINT')).code, 130);
      assert.equal((await t.muster.wait(ref, { for: 'deleted' })).ended, 'released');
    }
    assert.equal(waiting.output.stdout, '');
  });

  it('stop the command of muster run when they are lost', async () => {
    const script = `process.on("SIGTERM", () => { console.log("stopped"); process.exit(0) }); ${WORK}`;
    const cli = t.startCli(['run', '--pool', 'ci', '--name', 'lost', ...node(script)]);
    await cli.printed(/^working$/m);
    await t.muster.release('lease/lost');
    const { code, stdout, stderr } = await cli.ended;
    assert.deepEqual([code, stdout], [1, 'working\nstopped\n']);
    assert.match(stderr, /lease\/lost was released\.\nThe command was stopped/);
  });
});
