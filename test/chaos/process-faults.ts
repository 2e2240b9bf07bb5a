import { openRuns } from '../support/temporal-runs.js';
import type { Random } from './random.js';
import type { Stage } from './stage.js';
import { FREEZE_MS } from './timing.js';

/** False if there was nothing to hit. */
type ProcessFault = () => Promise<boolean>;

/** `refs` are the resources that were applied, as opposed to a pool's members. */
export function processFaults(stage: Stage, refs: string[], random: Random) {
  const { t, story } = stage;
  const anyWorker = () => random.pick(t.workers.filter((worker) => !worker.hasEnded()));

  const terminate = (fits: (workflowId: string) => boolean) => async () => {
    const open = await openRuns(t.temporal).catch(() => []);
    // One that is busy has more to forget.
    const fitting = open.filter(({ workflowId }) => fits(workflowId));
    const busy = fitting.filter(({ searchAttributes }) => searchAttributes.MusterPhase?.[0] !== 'Ready');
    const candidates = (random.chance(0.7) && busy.length > 0 ? busy : fitting).map(({ workflowId }) => workflowId);
    if (candidates.length === 0) return false;
    const workflowId = random.pick(candidates.sort());
    story.note(`terminate ${workflowId}`);
    const subject = stage.ownerOf(workflowId);
    if (subject) subject.hasLostWorkflow = true;
    return t.temporal.workflow
      .getHandle(workflowId)
      .terminate('chaos')
      .then(Boolean, () => false);
  };

  return {
    'worker killed': async () => {
      const worker = anyWorker();
      story.note(`kill worker ${worker.pid}`);
      await worker.kill();
      await t.startWorker();
      return true;
    },
    'worker frozen': async () => {
      const worker = anyWorker();
      story.note(`freeze worker ${worker.pid}`);
      worker.freeze();
      await story.sleep(FREEZE_MS);
      worker.thaw();
      story.note(`thaw worker ${worker.pid}`);
      return true;
    },
    'Temporal killed': async () => {
      story.note('kill Temporal');
      await t.restartTemporal();
      story.note('Temporal is back');
      return true;
    },
    'resource terminated': terminate((id) => refs.includes(id)),
    'member terminated': terminate((id) => id.startsWith('server/') && !refs.includes(id)),
    'lease terminated': terminate((id) => id.startsWith('lease/')),
    'ledger terminated': terminate((id) => id.startsWith('ledger/')),
    'audit terminated': terminate((id) => id.startsWith('audit/')),
  } satisfies Record<string, ProcessFault>;
}
