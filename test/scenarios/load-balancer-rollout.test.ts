import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { addBalancer, behind, isInService, MEMBER_WRITE, serverIdOf } from '../support/load-balancer.js';
import { startMuster } from '../support/muster.js';
import { LONG } from '../support/pools.js';
import { watchService } from '../support/service-watch.js';
import { poolSpec } from '../support/specs.js';

const web = (version: number) =>
  poolSpec('web', 6, { ...behind('http'), metadata: { version: String(version) } }, { maxSurge: 6 });

describe('a rollout behind a slow load balancer', () => {
  it("keeps 6 members in service though a worker is killed, and leaves a stranger's member alone", async () => {
    const t = await startMuster({ processes: true, workerOptions: { auditInterval: '5s' } });
    const balancer = await addBalancer(t.cloud, ['http']);
    // It has the name of one of the pool's servers, and the tag of another installation.
    const stranger = await balancer.addMember('10.42.250.1', 8080, {
      name: 'web-0',
      tags: ['muster:installation=elsewhere'],
    });
    await t.muster.apply(web(1));
    await t.muster.wait('pool/web', LONG);
    assert.equal((await balancer.members()).filter(isInService).length, 7);

    await balancer.setTags('lab_delay=1');
    // The worker dies with a member made that it has not heard of.
    const isAccepted = { ...MEMBER_WRITE, method: 'POST' };
    const unheard = t.cloud.proxy.on(isAccepted, fault.hold('after'), { skip: 1, times: 1 });
    const seen = watchService(t.cloud, balancer);
    await t.muster.apply(web(2), { replace: true });
    await eventually(() => unheard.held === 1, LONG);
    await t.worker.kill();
    unheard.release();
    await t.startWorker();
    await t.until('pool/web', ({ phase, replicas }) => phase === 'Ready' && replicas?.outdated === 0, LONG);

    const servers = await eventually(async () => {
      const all = await t.cloud.servers();
      return all.length === 6 && all;
    }, LONG);
    assert.deepEqual(seen, { fewest: 6, cutOff: [] });
    assert.ok(servers.every(({ metadata }) => metadata.version === '2'));
    const members = await balancer.members();
    assert.deepEqual(
      members.filter(({ id }) => id === stranger.id),
      [stranger],
    );
    const own = members.filter(({ id }) => id !== stranger.id);
    assert.ok(own.every(isInService));
    assert.deepEqual(
      own.map((member) => `${serverIdOf(member)} ${member.address}`).sort(),
      servers.map(({ id, addresses }) => `${id} ${addresses['lab-net'][0].addr}`).sort(),
    );
    // One worker's writes take turns, so Octavia has had to refuse none.
    assert.deepEqual(
      t.cloud.proxy.requests(MEMBER_WRITE).filter(({ upstreamStatus }) => upstreamStatus === 409),
      [],
    );
  });
});
