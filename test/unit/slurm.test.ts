import assert from 'node:assert/strict';
import { chooseAddress } from '../../client/slurm/address.js';
import { judgeSetup } from '../../client/slurm/check.js';
import { decideNode, type NodeFacts, type NodeUpdate } from '../../client/slurm/decide.js';
import { sortLeases, termsFor } from '../../client/slurm/node-leases.js';
import { parseNodes, parseSettings, type SlurmNode } from '../../client/slurm/nodes.js';
import { isAdminsReason, remark } from '../../client/slurm/remarks.js';
import { batchUpdates } from '../../client/slurm/updates.js';
import { objectionToTerms, termsOf } from '../../model/lease.js';
import type { Reason } from '../../model/reasons.js';
import type { Address, LeasedMachine } from '../../model/status.js';
import type { LeaseRecord } from '../../protocol/lease.js';

const ADDRESS = '192.0.2.7';
const POOL = { ref: 'pool/hpc', max: 3, isGone: false, awaited: [] };

const at = (address: string, type: Address['type'] = 'fixed'): Address => ({
  network: 'net',
  address,
  type,
  version: address.includes(':') ? 6 : 4,
});
const machine = (...addresses: Address[]): LeasedMachine => {
  return { ref: 'server/hpc-0', name: 'hpc-0', pool: 'hpc', cloud: 'c', serverId: 's', addresses };
};
const WAITING: LeaseRecord = { terms: termsFor('lab', 'hpc-0'), uid: 'u' };
const GRANTED: LeaseRecord = {
  ...WAITING,
  grant: { pool: 'hpc', cloud: 'c', scope: 's', atMs: 50_000, machines: [machine(at(ADDRESS))] },
};
const troubled = (lease: LeaseRecord, reason: Reason): LeaseRecord => ({
  ...lease,
  problem: { reason, message: 'Oh.', fault: 'fault', remedy: '', since: '' },
});
const said = (reason: Reason) => `${reason}: Oh. (fault) (muster)`;
const nodeIn = (state: string, more: Partial<SlurmNode> = {}): SlurmNode => {
  return { name: 'hpc-0', states: new Set(`${state}+CLOUD`.split('+')), address: ADDRESS, ...more };
};

function decide(state: string, lease?: LeaseRecord, node: Partial<SlurmNode> = {}, facts: Partial<NodeFacts> = {}) {
  const usual = { pool: POOL, simulated: false, nowMs: 100_000, memberStartedAtMs: 10_000 };
  return decideNode({ node: nodeIn(state, node), lease, ...usual, ...facts });
}

describe('the decision about a Slurm node', () => {
  it('leases a machine once the node powers up, gives its address, and releases it at the power-down', () => {
    assert.deepEqual(decide('ALLOCATED+POWERED_DOWN'), {});
    assert.deepEqual(decide('ALLOCATED+POWERING_UP'), { open: true });
    assert.deepEqual(decide('ALLOCATED+POWERING_UP', WAITING), {});
    assert.deepEqual(decide('ALLOCATED+POWERING_UP', GRANTED, { address: 'hpc-0' }), { address: ADDRESS });
    assert.deepEqual(decide('IDLE+POWER_DOWN', GRANTED), {});
    for (const lease of [WAITING, GRANTED]) assert.ok(decide('IDLE+POWERING_DOWN', lease).release);
    assert.deepEqual(decide('IDLE+POWERED_DOWN', { ...GRANTED, ended: 'released' }), {});
  });

  it('never releases the machine of a node that is up, and takes its jobs only if the machine is gone', () => {
    const reasons = ['ServerError', 'ServerStopped', 'AddressLost', 'ServerGone'] as const;
    const leases = [WAITING, GRANTED, ...reasons.map((reason) => troubled(GRANTED, reason))];
    const pools = [POOL, { ...POOL, isGone: true }, { ...POOL, max: 0 }, { ...POOL, maxAgeMs: 1 }];
    for (const base of ['ALLOCATED', 'MIXED', 'IDLE+COMPLETING', 'UNKNOWN', 'NEW_STATE'])
      for (const flag of ['', '+DRAIN', '+POWER_DOWN', '+NOT_RESPONDING', '+REBOOT_ISSUED'])
        for (const [lease, pool] of leases.flatMap((each) => pools.map((it) => [each, it] as const))) {
          const { release, state } = decide(base + flag, lease, { bootedAtMs: 20_000, reason: remark('x') }, { pool });
          assert.deepEqual([release, state === 'DOWN'], [undefined, lease.problem?.reason === 'ServerGone']);
        }
  });

  it('replaces a machine that Slurm has heard from while the node is still powering up', () => {
    assert.deepEqual(decide('MIXED+POWERING_UP', GRANTED, { bootedAtMs: 9000 }), {});
    assert.match(decide('MIXED+POWERING_UP', GRANTED, { bootedAtMs: 10_000 }).release!, /booted before/);
    assert.match(decide('MIXED+POWERING_UP', troubled(GRANTED, 'ServerError')).release!, /has failed/);
  });

  it('shows a failed build once, without taking the job away, and takes it back when the machine comes', () => {
    const [failing, text] = [troubled(WAITING, 'BuildFailed'), said('BuildFailed')];
    const shown = { reason: text, comment: text };
    assert.deepEqual(decide('MIXED+POWERING_UP', failing), { state: 'POWER_DOWN_ASAP', ...shown });
    assert.deepEqual(decide('MIXED+DRAIN+POWER_DOWN+POWERING_UP', failing, shown), {});
    for (const state of ['MIXED+DRAIN+POWER_DOWN+POWERING_UP', 'MIXED+DRAIN+POWER_DOWN'])
      assert.deepEqual(decide(state, GRANTED, shown), { state: 'UNDRAIN', comment: '' });
  });

  it('shows a wait for quota as a comment, unless an admin has left one', () => {
    const waiting = troubled(WAITING, 'QuotaExceeded');
    assert.deepEqual(decide('MIXED+POWERING_UP', waiting), { comment: said('QuotaExceeded') });
    assert.deepEqual(decide('MIXED+POWERING_UP', waiting, { comment: 'ticket 7' }), {});
  });

  it('brings back a node that timed out or died, by way of a power-down', () => {
    for (const reason of ['ResumeTimeout reached', 'Not responding', said('ServerGone')]) {
      assert.deepEqual(decide('DOWN', GRANTED, { reason }), { state: 'POWER_DOWN' });
      assert.deepEqual(decide('DOWN+POWERING_DOWN', undefined, { reason }), {});
      assert.deepEqual(decide('DOWN+POWERED_DOWN', undefined, { reason }), { state: 'RESUME' });
    }
  });

  it('says until the next power-up that a machine was built and never registered', () => {
    const { comment, state, release } = decide('DOWN+POWERED_DOWN', GRANTED, { reason: 'ResumeTimeout reached' });
    assert.ok(state === 'RESUME' && release && comment?.startsWith('NotRegistered'));
    assert.deepEqual(decide('IDLE+POWERED_DOWN', undefined, { comment }), {});
    assert.deepEqual(decide('MIXED+POWERING_UP', undefined, { comment }), { open: true, comment: '' });
  });

  it('keeps why a power-up timed out until the next one', () => {
    const failing = troubled(WAITING, 'ImageNotFound');
    const { comment, state } = decide('DOWN+POWERED_DOWN', failing, { reason: 'ResumeTimeout reached' });
    assert.deepEqual([comment, state], [`Last power-up: ${said('ImageNotFound')}`, 'RESUME']);
    assert.deepEqual(decide('IDLE+POWERED_DOWN', undefined, { comment }), {});
    assert.deepEqual(decide('MIXED+POWERING_UP', undefined, { comment }), { open: true, comment: '' });
  });

  it('replaces a machine that fails before its slurmd registers only once, and says why', () => {
    const broken = troubled(GRANTED, 'ServerStopped');
    const { comment, release } = decide('MIXED+POWERING_UP', broken);
    assert.ok(release && comment === `First machine: ${said('ServerStopped')}`);
    for (const lease of [{ ...broken, ended: 'released' as const }, WAITING, GRANTED])
      assert.deepEqual(decide('MIXED+POWERING_UP', lease, { comment }), {});
    const shown = { state: 'POWER_DOWN_ASAP', reason: said('ServerStopped') };
    assert.deepEqual(decide('MIXED+POWERING_UP', broken, { comment }), shown);
    assert.deepEqual(decide('MIXED', GRANTED, { comment }), { comment: '' });
  });

  it("does not replace a node's address from a lease that no worker vouches for", () => {
    assert.deepEqual(decide('ALLOCATED', GRANTED, { address: '192.0.2.8' }, { isStale: true }), {});
    assert.deepEqual(decide('ALLOCATED', GRANTED, { address: 'hpc-0' }, { isStale: true }), { address: ADDRESS });
  });

  it("leaves an admin's state and reason alone, and keeps the machine until the node is powered down", () => {
    for (const reason of ['bad rack', 'Low RealMemory', 'bad rack : Not responding', undefined])
      for (const state of ['DOWN', 'IDLE+DRAIN', 'IDLE+FAIL']) {
        assert.deepEqual(decide(state, GRANTED, { reason }, { pool: { ...POOL, maxAgeMs: 1 } }), {});
        assert.deepEqual(Object.keys(decide(`${state}+POWERED_DOWN`, GRANTED, { reason })), ['release']);
      }
  });

  it('lets the jobs of a failed, outdated or old machine finish, and then powers the node down', () => {
    const pools = [{ awaited: ['slurm-lab-hpc-0'] }, { maxAgeMs: 50_000 }, { isGone: true }, { max: 0 }];
    for (const pool of pools) {
      const facts = { pool: { ...POOL, ...pool } };
      const { state, reason } = decide('ALLOCATED', GRANTED, {}, facts);
      assert.equal(state, 'POWER_DOWN_ASAP');
      assert.deepEqual(decide('ALLOCATED+DRAIN+POWER_DOWN', GRANTED, { reason }, facts), {});
    }
    assert.deepEqual(decide('ALLOCATED+DRAIN+POWER_DOWN', GRANTED, { reason: remark('Outdated: x') }), {});
    assert.deepEqual(decide('ALLOCATED', GRANTED, {}, { pool: { ...POOL, maxAgeMs: 50_001 } }), {});
    assert.equal(decide('ALLOCATED', troubled(GRANTED, 'ServerError')).state, 'POWER_DOWN_ASAP');
    assert.equal(decide('ALLOCATED', troubled(GRANTED, 'AddressLost')).state, undefined);
  });

  it('asks for no lease that the pool would refuse or that another holder blocks, and drains the node meanwhile', () => {
    for (const facts of [
      { foreignLease: 'lease/x' },
      { pool: { ...POOL, isGone: true } },
      { pool: { ...POOL, max: 0 } },
    ]) {
      const { reason, ...others } = decide('MIXED+POWERING_UP', undefined, {}, facts);
      assert.deepEqual(others, { state: 'DRAIN' });
      assert.deepEqual(decide('IDLE+DRAIN+POWERED_DOWN', undefined, { reason }, facts), {});
      assert.deepEqual(decide('IDLE+DRAIN+POWERED_DOWN', undefined, { reason }), { state: 'UNDRAIN' });
    }
  });

  it('keeps new jobs off a node that is up until its machine is leased', () => {
    const { reason, ...others } = decide('IDLE');
    assert.deepEqual(others, { open: true, state: 'DRAIN' });
    assert.deepEqual(decide('IDLE+DRAIN', WAITING, { reason }), {});
    assert.deepEqual(decide('IDLE+DRAIN', GRANTED, { reason }), { state: 'UNDRAIN' });
  });
});

describe("a Slurm node's address", () => {
  const several = machine(at('2001:db8::1'), at(ADDRESS), at('198.51.100.1', 'floating'));

  it('is the floating IP or else IPv4, unless Slurm has another of the same machine', () => {
    assert.deepEqual(chooseAddress(several, 'hpc-0', false), { address: '198.51.100.1' });
    assert.deepEqual(chooseAddress(machine(at('2001:db8::1'), at(ADDRESS)), 'hpc-0', false), { address: ADDRESS });
    assert.deepEqual(chooseAddress(several, ADDRESS, false), {});
  });

  it('is on loopback unless the cloud is known to be real', () => {
    assert.deepEqual(chooseAddress(several, 'hpc-0', undefined), {});
    assert.deepEqual(Object.keys(chooseAddress(several, 'hpc-0', true)), ['objection']);
    const mixed = machine(at(ADDRESS, 'floating'), at('127.42.0.2'));
    assert.deepEqual(chooseAddress(mixed, 'hpc-0', true), { address: '127.42.0.2' });
  });

  it('is never text that scontrol would read as a list or a name', () => {
    assert.equal(chooseAddress(machine(at('127.0.0.1,x'), at('127.example')), 'hpc-0', false).address, undefined);
  });
});

describe("a Slurm node's lease", () => {
  it("has a valid name of its own, whatever the cluster's and the pool's are", () => {
    const long = `${'p'.repeat(57)}-9999`;
    const all = [termsFor('lab', 'hpc-0'), termsFor('My_Lab', 'hpc-0'), termsFor('lab', long), termsFor('lab2', long)];
    assert.deepEqual(all.map(objectionToTerms).filter(Boolean), []);
    assert.equal(new Set(all.map(({ name }) => name)).size, all.length);
  });

  it("is sync's own only with the very name and terms", () => {
    const sort = (record: LeaseRecord) => sortLeases([record], 'lab', [{ name: 'hpc-0' }]);
    assert.deepEqual([...sort(GRANTED).own.keys()], ['hpc-0']);
    const strangers = [
      { ...GRANTED, terms: termsFor('other', 'hpc-0') },
      { ...GRANTED, holder: 'a-workflow' },
      { terms: termsOf('slurm-lab-hpc-0', { pool: 'hpc', member: 'hpc-0' }) },
    ];
    for (const record of strangers)
      assert.deepEqual(sort(record), { own: new Map(), foreign: new Map([['hpc-0', `lease/${record.terms.name}`]]) });
  });
});

describe("scontrol's text", () => {
  const OUTPUT = `NodeName=hpc-0 Arch=x86_64 CoresPerSocket=1
   NodeAddr=192.0.2.7 NodeHostName=hpc-0 Version=24.05.4
   OS=Linux State=DOWN
   State=MIXED+CLOUD+DRAIN+A_NEW_FLAG ThreadsPerCore=1 TmpDisk=0
   NextState=RESUME
   BootTime=1700000000 SlurmdStartTime=1700000009
   LastBusyTime=1700000010 ResumeAfterTime=None
   Reason=NodeName=hpc-9 State=IDLE [a@b] Comment=no (muster) [root@1700000011]
   Comment=Reason=no State=DOWN
   InstanceId=i-1 InstanceType=small

NodeName=hpc-1
   NodeAddr=hpc-1 NodeHostName=hpc-1
   State=DOWN*+CLOUD+POWERED_DOWN ThreadsPerCore=1
   BootTime=None SlurmdStartTime=None
   Comment=(null)

NodeName=hpc-gpu-0
   State=IDLE
`;

  it("is read for the pool's nodes, and free text stays text", () => {
    assert.deepEqual(parseNodes(OUTPUT, 'hpc'), [
      nodeIn('MIXED+DRAIN+A_NEW_FLAG', {
        bootedAtMs: 1_700_000_000_000,
        reason: 'NodeName=hpc-9 State=IDLE [a@b] Comment=no (muster)',
        comment: 'Reason=no State=DOWN',
      }),
      nodeIn('DOWN+POWERED_DOWN', {
        ...{ name: 'hpc-1', address: 'hpc-1' },
        ...{ bootedAtMs: undefined, reason: undefined, comment: undefined },
      }),
    ]);
  });

  it('gives the start of slurmd for a boot time that Slurm has forgotten', () => {
    const [node] = parseNodes(OUTPUT.replace('BootTime=1700000000', 'BootTime=None'), 'hpc');
    assert.equal(node!.bootedAtMs, 1_700_000_009_000);
  });

  it('is refused if it has no state or two records for a node', () => {
    assert.throws(() => parseNodes('NodeName=hpc-0 State=IDLE\n', 'hpc'), /no state for hpc-0/);
    assert.throws(() => parseNodes(`${OUTPUT}NodeName=hpc-0\n   State=POWERED_DOWN\n`, 'hpc'), /two records for hpc-0/);
  });

  it("gets a cloud's words as one short line that is known to be sync's", () => {
    const text = remark(`a\n   State=DOWN\u0000\u001b : b\ud800 ${'x'.repeat(5000)}`);
    assert.match(text, /^a State=DOWN: b\ufffd x{500,600} \(muster\)$/);
    assert.equal(isAdminsReason(text), false);
    assert.equal(isAdminsReason(`${text} : Not responding`), false);
  });

  it('updates thousands of nodes in a few calls', () => {
    const updateOf = (slot: number): NodeUpdate => ({ address: `127.0.${slot >> 8}.${slot & 255}`, comment: '' });
    const updates = new Map(Array.from({ length: 2001 }, (_, slot) => [`hpc-${slot}`, updateOf(slot)]));
    updates.set('hpc-2001', { address: '127.1.1.1', state: 'DRAIN', reason: 'a b' });
    const calls = batchUpdates(updates).map(({ args }) => args.slice(1));
    assert.equal(calls.length, 7);
    assert.deepEqual(calls[2], ['NodeName=hpc-2000,hpc-2001', 'NodeAddr=127.0.7.208,127.1.1.1']);
    assert.deepEqual(calls[3], ['NodeName=hpc-2001', 'State=DRAIN', 'Reason=a b']);
    assert.deepEqual(calls[6], ['NodeName=hpc-2000', 'Comment=']);
  });
});

describe("the check of Slurm's setup", () => {
  const GOOD = { SLURM_VERSION: '22.05.8', PrivateData: 'jobs,cloud', SlurmctldParameters: 'cloud_reg_addrs' };
  function judge(settings: object, nodes = [nodeIn('IDLE')], max = 1) {
    const all = Object.entries({ ResumeProgram: '/bin/true', SuspendProgram: '/bin/true', ...GOOD, ...settings });
    const found = judgeSetup(
      parseSettings(all.map(([key, value]) => `${key}  = ${value}\n`).join('')),
      nodes,
      'hpc',
      max,
    );
    return [...found.objections, ...found.warnings.map((it) => `warning: ${it}`)].join('\n');
  }

  it('asks of each version only what it needs', () => {
    const bare = { PrivateData: 'none', SlurmctldParameters: '(null)' };
    assert.equal(judge({}), '');
    assert.match(judge(bare), /^This Slurm hides.*\nwarning: .*cloud_reg_addrs/);
    assert.equal(judge({ ...bare, SLURM_VERSION: '23.11.1' }), '');
    assert.match(judge({ SLURM_VERSION: '21.08.5' }), /22\.05 or later/);
    assert.match(judge({ ResumeProgram: '(null)' }), /without a ResumeProgram/);
  });

  it('names the nodes that do not match the pool', () => {
    assert.match(judge({}, [nodeIn('IDLE', { name: 'hpc-00' })]), /^Slurm has nodes that are not in .*: hpc-00\./);
    assert.match(judge({}, [nodeIn('IDLE', { states: new Set(['IDLE']) })]), /^These nodes lack State=CLOUD: hpc-0/);
    assert.match(judge({}, undefined, 2), /^warning: .*: hpc-1\.$/);
  });
});
