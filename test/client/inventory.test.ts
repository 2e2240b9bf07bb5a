import assert from 'node:assert/strict';
import pLimit from 'p-limit';
import { initialSearchAttributes, SEARCH_ATTRIBUTES } from '../../protocol/search-attributes.js';
import { WORKFLOWS } from '../../protocol/workflows.js';
import { ensureSearchAttributes } from '../../workers/search-attributes.js';
import { eventually } from '../support/eventually.js';
import { startMuster, type TestMuster } from '../support/muster.js';
import { slotNames } from '../support/pools.js';
import { BUNDLE, patchedBuild } from '../support/private-build.js';
import { serverSpec } from '../support/specs.js';
import { applyUntilReady } from '../support/suite.js';
import { failure } from './samples.js';

const fixed = (address, network = 'a') => ({ address, network, type: 'fixed', version: address.includes(':') ? 6 : 4 });
const ADDRESSES = [fixed('2001:db8::1'), fixed('10.0.0.1'), fixed('10.1.0.1', 'b')];
const FLOATING = { ...fixed('203.0.113.1', 'b'), type: 'floating' };

/** A workflow that no worker runs, with the record that a worker would have left. */
function record(t: TestMuster, name: string, { kind = 'Server', pool, phase = 'Ready', owns, ...listing }) {
  const attributes = initialSearchAttributes({ kind, name, cloud: 'test' }, pool && { pool, scope: 's' });
  return t.temporal.workflow.start(WORKFLOWS[kind].type, {
    workflowId: `${kind.toLowerCase()}/${name}`,
    taskQueue: 'nobody',
    memo: { owns: { ids: { server: name }, ...owns }, listing: { serverId: name, addresses: ADDRESSES, ...listing } },
    typedSearchAttributes: [...attributes, { key: SEARCH_ATTRIBUTES.phase, value: phase }],
  });
}

describe('the inventory and the list', () => {
  it("have every member of a large pool or else fail, and no address that may be another's", async () => {
    const t = await startMuster({ workers: 0 });
    await ensureSearchAttributes(t.temporal);
    const unbuilt = { ids: { server: null } };
    const servers = {
      applied: [{ phase: 'Provisioning' }, 'ready'],
      blocked: [{ phase: 'Blocked', problem: { reason: 'AuthFailed' } }, 'ready'],
      booting: [{ phase: 'Provisioning', owns: unbuilt }, 'building'],
      cut: [{}, 'unmanaged'],
      foreign: [{ phase: 'Blocked', owns: { health: 'ForeignOwner' } }, 'unmanaged'],
      gone: [{ phase: 'Degraded', owns: { health: 'ServerGone' } }, 'gone'],
      kept: [{ phase: 'Backoff', keptUntil: '2100-01-01T00:00:00Z', owns: unbuilt }, 'failed'],
      stopped: [{ phase: 'Degraded', owns: { health: 'ServerStopped' } }, 'unhealthy'],
      stuck: [{ phase: 'Blocked', deleting: true }, 'deleting'],
    };
    const members = slotNames('ci', 210);
    const address = (slot: number) => `10.2.0.${slot}`;
    await record(t, 'ci', { kind: 'Pool', labels: { env: 'prod' }, build: { template: 'new' } });
    await pLimit(8).map(members, (name, slot) =>
      record(t, name, { pool: 'ci', addresses: [fixed(address(slot))], build: { template: slot ? 'new' : 'old' } }),
    );
    for (const [name, [facts]] of Object.entries(servers)) await record(t, name, facts);
    await record(t, 'many', { labels: { env: 'many' }, addresses: [...ADDRESSES, FLOATING] });
    await record(t, 'odd', { addresses: [fixed('10.0.0.1\n  User root'), fixed('fe80::1%h')] });
    await t.temporal.workflow.getHandle('server/cut').terminate();

    const byName = await eventually(async () => {
      const all = Object.fromEntries((await t.muster.inventory()).map((entry) => [entry.name, entry]));
      return Object.keys(all).length === 221 && all.cut!.state === 'unmanaged' && all;
    });
    for (const [name, [, state]] of Object.entries(servers)) {
      const expected = state === 'ready' || state === 'unhealthy' ? ['10.0.0.1', ADDRESSES] : [undefined, []];
      assert.deepEqual(
        [byName[name]!.state, byName[name]!.address, byName[name]!.addresses],
        [state, ...expected],
        name,
      );
    }
    assert.deepEqual([byName.odd!.address, byName.odd!.addresses], [undefined, []]);
    assert.deepEqual(
      (await t.muster.inventory({ selector: 'env=prod' })).map(({ name, address }) => [name, address]),
      members.map((name, slot) => [name, address(slot)]),
    );

    for (const [choice, expected] of [
      [{}, '203.0.113.1'],
      [{ addressType: 'fixed', network: 'b' }, '10.1.0.1'],
      [{ ipVersion: 6 }, '2001:db8::1'],
      [{ addressType: 'floating', network: 'a' }, undefined],
    ] as const) {
      assert.equal((await t.muster.inventory({ selector: 'env=many', ...choice }))[0]!.address, expected);
    }
    await failure(t.muster.inventory({ selector: 'env=' }), 'InvalidArgument');

    assert.deepEqual(
      (await t.muster.list({ pool: 'ci' })).map(({ addresses, outdated }) => [addresses![0]!.address, outdated]),
      members.map((_name, slot) => [address(slot), slot === 0 || undefined]),
    );
    assert.equal((await t.muster.list()).find(({ name }) => name === 'cut')!.addresses, undefined);

    await record(t, 'old', { serverId: undefined, addresses: undefined });
    const { message, nextStep } = await eventually(() => failure(t.muster.inventory(), 'NoWorker'));
    assert.match(`${message} ${nextStep}`, /would be incomplete.*server\/old.*muster refresh/);
  });

  it('ask a workflow that has no listing, as one of the first release', async () => {
    const build = await patchedBuild({
      file: BUNDLE,
      find: /key !== ['"]listing['"] \|\|/g,
      replace: "key !== 'listing' || false &&",
    });
    const t = await startMuster({ processes: true, workerOptions: { build, auditInterval: '1h' } });
    const { addresses } = await applyUntilReady(t, serverSpec('old', { networks: ['lab-net'] }));
    const entry = await eventually(async () => (await t.muster.inventory()).find(({ state }) => state === 'ready'));
    assert.deepEqual(entry.addresses, addresses);
  });
});
