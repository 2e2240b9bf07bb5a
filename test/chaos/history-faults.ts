// Faults that make Temporal's record disagree with the cloud.
import { deleteWorkflow, describeRun, openRuns, resetWorkflow } from '../support/temporal-runs.js';
import { LAGGING_INDEX } from '../support/temporal.js';
import type { Random } from './random.js';
import type { Stage } from './stage.js';
import { LAG_MS, SETTLE_MS } from './timing.js';

const BACKUP_AGE_MS = [3000, 20_000] as const;

/** Each is false if there was nothing to hit. */
export function historyFaults(stage: Stage, random: Random) {
  const { t, story, subjects, lettings } = stage;
  async function pickWorkflow() {
    const open = (await openRuns(t.temporal).catch(() => [])).map(({ workflowId }) => workflowId).sort();
    const owned = open.flatMap((workflowId) => {
      const subject = stage.ownerOf(workflowId);
      const isLeasing =
        workflowId.startsWith('lease/') ||
        lettings.refs.includes(workflowId) ||
        lettings.owns(workflowId.split('server/')[1]);
      return subject || isLeasing ? [{ workflowId, subject }] : [];
    });
    return owned.length > 0 ? random.pick(owned) : undefined;
  }

  return {
    'database restored': async () => {
      story.note('back up Temporal');
      const backup = await t.backUp();
      const rewinds = subjects.map((subject) => subject.bookmark());
      await story.sleep(random.between(...BACKUP_AGE_MS));
      story.note('restore Temporal');
      // As the manual says: the workers stay down until their last creates have settled.
      await t.restore(backup, async () => {
        for (const rewind of rewinds) rewind();
        lettings.forget();
        await story.sleep(SETTLE_MS);
      });
      story.note('Temporal is restored');
      return true;
    },

    'workflow reset': async () => {
      const { workflowId, subject } = (await pickWorkflow()) ?? {};
      if (!workflowId) return false;
      story.note(`reset ${workflowId}`);
      subject?.rewind();
      const reset = await resetWorkflow(t.temporal, workflowId, (tasks) => random.pick(tasks)).then(
        () => true,
        () => false,
      );
      subject?.rewind(0);
      return reset;
    },

    'workflow deleted': async () => {
      const { workflowId, subject } = (await pickWorkflow()) ?? {};
      const run = workflowId && (await describeRun(t.temporal, workflowId).catch(() => undefined));
      // The record of a create that is on its way is all that keeps it from being sent again.
      if (!run || run.searchAttributes.MusterPhase?.[0] !== 'Ready') return false;
      story.note(`delete the record of ${workflowId}`);
      if (subject) subject.hasLostWorkflow = true;
      return deleteWorkflow(t.temporal, workflowId).then(Boolean, () => false);
    },

    'index lagged': async () => {
      story.note("stop Temporal's index");
      await t.restartTemporal(LAGGING_INDEX);
      await story.sleep(LAG_MS);
      await t.restartTemporal();
      story.note("Temporal's index catches up");
      return true;
    },
  };
}
