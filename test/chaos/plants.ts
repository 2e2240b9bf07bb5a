// Bugs to plant in a private copy of the build, each with a short scene that the checker must catch it in.
import { setTimeout as sleep } from 'node:timers/promises';
import { fault } from '../support/fault-proxy.js';
import { matches, SERVER_CREATE } from '../support/fault-proxy-log.js';
import { eventually } from '../support/eventually.js';
import { audits, SERVER_DELETE } from '../support/pools.js';
import { BUNDLE, type Patch } from '../support/private-build.js';
import { deleteToNothing } from './aftermath.js';
import { castOf } from './cast.js';
import { lateCreate } from './request-faults.js';
import type { Stage } from './stage.js';
import type { Rule } from './story.js';
import type { Subject } from './subject.js';
import { PATIENCE_MS } from './timing.js';

export interface Plant {
  patch: Patch | Patch[];
  breaks: Rule;
  scene(stage: Stage): Promise<void>;
}

const untilReady = ({ story }: Stage, subject: Subject) =>
  story.insist('convergence', PATIENCE_MS, () => subject.confirm());

export const PLANTS: Record<string, Plant> = {
  'no-settle': {
    patch: { file: BUNDLE, find: /(lostCreateUntilMs = sentByMs) \+ policy\.settleMs/g, replace: '$1' },
    breaks: 'twin',
    async scene(stage) {
      // The first create lands as soon as a second is sent, and in any case well within `settle`.
      let sentAgain = () => {};
      const due = () => Promise.race([sleep(30_000), new Promise<void>((resolve) => (sentAgain = resolve))]);
      const faults = [lateCreate(due)];
      stage.pickFault = (request) => {
        if (!matches(SERVER_CREATE, request)) return undefined;
        sentAgain();
        return faults.pop();
      };
      await stage.add(castOf(stage.t.cloud, '60s').web).apply();
    },
  },

  'trusted-history': {
    patch: { file: BUNDLE, find: /(function cloudOutranksHistory\(\) \{)/g, replace: '$1 return false;' },
    breaks: 'vanished',
    async scene(stage) {
      const { t } = stage;
      const web = stage.add(castOf(t.cloud).web);
      await web.apply();
      await untilReady(stage, web);
      const [backup, rewind] = [await t.backUp(), web.bookmark()];
      await web.revise('newer');
      await untilReady(stage, web);
      await t.restore(backup, async () => rewind());
      await t.until(web.ref, ({ problem }) => problem, { timeoutMs: PATIENCE_MS });
      await audits(t, 3);
    },
  },

  'wiped-volume': {
    // A member that is replaced takes its name's volumes with it, as if the name went too.
    patch: [
      { file: BUNDLE, find: /!data\.member \|\| data\.member\.clears/g, replace: 'true' },
      { file: BUNDLE, find: /(PART_DELETE_ORDER = )\[[^\]]*\]/g, replace: "$1['volume', 'address', 'port']" },
    ],
    breaks: 'lost',
    async scene(stage) {
      const store = stage.add(castOf(stage.t.cloud).store);
      await store.apply();
      await untilReady(stage, store);
      await store.revise('newer');
    },
  },

  'silent-keep': {
    // A pool that starts afresh keeps a volume against its `onDelete`, and does not say why.
    patch: { file: BUNDLE, find: /(const why = )isAsked/g, replace: '$1false' },
    breaks: 'leak',
    async scene(stage) {
      const { t } = stage;
      const store = stage.add(castOf(t.cloud).store);
      await store.apply();
      await untilReady(stage, store);
      // Held, or the pool might get as far as the name's volumes before it is terminated.
      const hold = t.cloud.proxy.on(SERVER_DELETE, fault.hold('before'));
      await store.scale(store.replicas - 1);
      await eventually(() => hold.held > 0);
      store.hasLostWorkflow = true;
      await t.temporal.workflow.getHandle(store.ref).terminate('chaos');
      hold.release();
      await untilReady(stage, store);
      await deleteToNothing(stage);
    },
  },

  'double-grant': {
    // Both the pool and the member guard against this, so it takes a bug in each.
    patch: [
      { file: BUNDLE, find: /member\.lease \|\| (member\.used)/g, replace: '$1' },
      { file: BUNDLE, find: /holder && holder\.uid !== order\.released/g, replace: 'false' },
    ],
    breaks: 'shared',
    async scene({ lettings, t }) {
      await lettings.open();
      const first = await lettings.take('first', { pool: 'once' });
      const group = await lettings.take('group', { pool: 'once', count: 2 });
      lettings.forget();
      for (const { ref } of [first, group]) await t.muster.release(ref);
    },
  },

  'skipped-release': {
    patch: { file: BUNDLE, find: /(doneAs: ['"]handover['"],)/g, replace: '$1 appliesTo: () => false,' },
    breaks: 'reservation',
    scene: (stage) => stage.add(castOf(stage.t.cloud).web).apply(),
  },

  'no-ownership-check': {
    patch: { file: 'protocol/stamp.js', find: /found\?\.installation === ours\.installation/g, replace: '!!found' },
    breaks: 'stranger',
    async scene(stage) {
      const taken = stage.add(castOf(stage.t.cloud).takenServer);
      await taken.apply();
      await stage.t.until(taken.ref, ({ phase }) => phase !== 'Provisioning', { timeoutMs: PATIENCE_MS });
      await taken.delete();
    },
  },
};
