import assert from 'node:assert/strict';
import type { Spec } from '../../model/spec.js';
import { fault } from '../support/fault-proxy.js';
import { startMuster } from '../support/muster.js';
import { poolSpec, QUICK } from '../support/specs.js';

const SPECS: Record<string, Spec> = {
  'pool/ci': poolSpec('ci', 1),
  'host/n1': { kind: 'Host', name: 'n1', cloud: 'admin', driver: 'fake-hardware', policy: QUICK },
};

describe('a delete that follows a terminated run, while the cloud is down', () => {
  for (const [ref, spec] of Object.entries(SPECS)) {
    it(`waits for the cloud, and then leaves nothing of ${ref}`, async () => {
      const t = await startMuster({ cloud: { target: 'simulator' } });
      await t.muster.apply(spec);
      await t.until(ref, 'Ready');
      await t.temporal.workflow.getHandle(ref).terminate();
      // The next worker has yet to log in.
      await t.worker.stop();
      const outage = t.cloud.proxy.on({}, fault.answer(503));
      await t.muster.apply(spec);
      await t.muster.delete(ref);
      await t.startWorker({ inProcess: true });

      const { phase } = await t.until(ref, (status) => status.problem ?? status.phase === 'Deleted');
      assert.notEqual(phase, 'Deleted');
      outage.remove();
      await t.until(ref, 'Deleted');
      await t.cloud.assertEmpty();
    });
  }
});
