// Resources in every state that an upgrade may find them in. Each stays there until `goOn`.
import assert from 'node:assert/strict';
import { refOf } from '../../model/ref.js';
import { eventually } from '../support/eventually.js';
import { fault } from '../support/fault-proxy.js';
import { hostSpec } from '../support/ironic.js';
import type { TestMuster } from '../support/muster.js';
import { createOf, readyServer } from '../support/server-checks.js';
import { poolSpec, serverSpec, WITH_PARTS } from '../support/specs.js';
import { startWebhook } from '../support/webhook.js';

/** `muster` is the SDK to use. Its waiting server needs a volume of `sizeGb`, for which there must be no quota yet. */
export async function startFleet(t: TestMuster, muster, prefix: string, sizeGb: number) {
  const named = (name: string) => `${prefix}-${name}`;
  const answers = { ready: 200, remove: () => (hook.of('remove').length > 2 ? 409 : 200) };
  const hook = await startWebhook(answers);
  const pool = (revision) =>
    poolSpec(named('rolling'), 4, { register: hook.plain, metadata: { revision } }, { drainTimeout: '1h' });
  const specs = {
    ready: serverSpec(named('ready'), WITH_PARTS),
    paused: serverSpec(named('paused'), { image: named('image') }, { backoff: { initial: '1h' } }),
    backingOff: serverSpec(named('backing-off'), { image: named('image') }, { backoff: { initial: '1h' } }),
    waiting: serverSpec(named('waiting'), { bootVolume: { sizeGb } }),
    inDoubt: serverSpec(named('in-doubt'), {}, { settle: '1h' }),
    rolling: pool('old'),
    // Where scopes are enforced, the first release can enroll only with system scope.
    host: hostSpec(t.cloud, named('host'), { cloud: 'system' }),
  };
  const ref = (key: keyof typeof specs) => refOf(specs[key]);

  let deliverCreate;
  const holdBack = (exchange) => ((deliverCreate = exchange.forward), fault.answer(504).run(exchange));
  t.cloud.proxy.on(createOf(specs.inDoubt.name), { name: 'hold back', run: holdBack }, { times: 1 });

  await muster.apply(Object.values(specs));
  await Promise.all([
    ...(['ready', 'rolling', 'host'] as const).map((key) => t.until(ref(key), 'Ready')),
    ...(['paused', 'backingOff'] as const).map((key) => t.until(ref(key), 'Backoff')),
    t.until(ref('waiting'), 'Waiting'),
    t.until(ref('inDoubt'), ({ problem }) => problem?.message.includes('not known whether')),
  ]);
  await muster.pause(ref('paused'));
  await muster.apply(pool('new'), { replace: true });
  await eventually(() => hook.of('remove').length > 2);
  await t.until(ref('rolling'), ({ replicas }) => replicas?.outdated === 1 && replicas.deleting === 1);

  const refs = Object.values(specs).map(refOf);
  return {
    refs,

    /** What an upgrade must leave as it is. */
    async states() {
      const statuses = await Promise.all(refs.map((each) => t.until(each, () => true)));
      return statuses.map(({ ref, phase, paused, problem, failures, serverId, nodeUuid, replicas }) => {
        // The first release has no leases, and does not give these two counts.
        const counts = replicas && { leased: 0, idle: replicas.ready, ...replicas };
        return { ref, phase, paused, reason: problem?.reason, failures, serverId, nodeUuid, replicas: counts };
      });
    },

    /** Takes away what each one waits for, and checks that each then ends up with one of what it asked for. */
    async goOn() {
      await t.cloud.addImage(named('image'));
      await t.cloud.setQuota({ gigabytes: 2 * sizeGb });
      answers.remove = () => 200;
      await deliverCreate();
      await muster.resume(ref('paused'));
      await Promise.all([muster.retry(ref('paused')), muster.retry(ref('backingOff'))]);

      await Promise.all(refs.map((each) => t.until(each, 'Ready')));
      for (const { kind, name } of Object.values(specs)) if (kind === 'Server') await readyServer(t, name);
      const members = (await t.cloud.servers()).filter(({ name }) => name.startsWith(specs.rolling.name));
      assert.deepEqual(
        members.map(({ metadata }) => metadata.revision),
        Array(4).fill('new'),
      );
      assert.equal(t.cloud.proxy.requests(createOf(specs.inDoubt.name)).filter(({ fault }) => !fault).length, 0);
    },
  };
}
