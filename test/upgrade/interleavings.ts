/**
 * Gives a release's workflows and today's the same events, grouped into workflow tasks in new ways, and prints where
 * their commands differ: `interleavings.ts RELEASE_DIST RECORDING...`.
 *
 * When two events share a task, the code that they wake runs in turns, an `await` at a time. So one more `async` layer
 * can swap two commands, and then a history with such a task no longer replays. Recordings hold few of those tasks.
 */
import { join } from 'node:path';
import { defaultPayloadConverter } from '@temporalio/common';
import fc from 'fast-check';
import { poolOrderSignal } from '../../protocol/membership.js';
import { decode } from '../replay/paths.js';
import { loadHistories, RECORDINGS } from '../replay/store.js';
import { DIST } from '../support/muster-process.js';
import { bundle, recordActivations, type Replayed, restart, sandboxOf } from './sandbox.js';

const GROUPINGS_OF_A_RUN = Number(process.env.MUSTER_TEST_GROUPINGS ?? 6);
/** The later tasks of a long run repeat its earlier ones. */
const TASKS_OF_A_RUN = 60;

/** The commands that a job answers. */
const ANSWERS = {
  resolveActivity: ['scheduleActivity', 'scheduleLocalActivity'],
  fireTimer: ['startTimer'],
  resolveChildWorkflowExecutionStart: ['startChildWorkflowExecution'],
  resolveChildWorkflowExecution: ['startChildWorkflowExecution'],
};
const ENDS_A_RUN = /^failed$|(complete|fail|cancel|continueAsNew)WorkflowExecution/;

/** Temporal puts these before the other jobs of a task. */
const comesFirst = (job) => job.initializeWorkflow || job.signalWorkflow || job.doUpdate || job.updateRandomSeed;
/** A local activity ends within the task that began it, so no event comes with its result. */
const isLocal = ({ jobs }) => jobs.some((job) => job.resolveActivity?.isLocal);
const kindOf = (item) => Object.keys(item).find((key) => key !== 'userMetadata' && item[key]);
const commandsOf = (completion) => completion.successful?.commands ?? [];

/** What Temporal compares of a command in a replay. */
function nameOf(command) {
  const { activityType, signalName } = command[kindOf(command)];
  return [kindOf(command), activityType ?? signalName].filter(Boolean).join(' ');
}

/** Whether the workflow has asked for what the job brings, as the recorded run had. */
function isDue(job, sent: unknown[], recorded: unknown[]) {
  const kind = kindOf(job);
  if (!ANSWERS[kind]) return true;
  const asks = (command) => ANSWERS[kind].some((name) => command[name]?.seq === job[kind].seq);
  const [now, then] = [sent.find(asks), recorded.find(asks)];
  return Boolean(now && then) && nameOf(now) === nameOf(then);
}

/** An order that changes nothing, but has a member report again. So a report races with whatever else the member does. */
function orderToReport({ activations }: Replayed) {
  const [spec, start] = activations[0].jobs
    .find((job) => job.initializeWorkflow)
    .initializeWorkflow.arguments.map(decode);
  if (!start?.member) return [];
  const input = [defaultPayloadConverter.toPayload({ policy: spec.policy, paused: false, retry: {} })];
  return [{ signalWorkflow: { signalName: poolOrderSignal.name, input } }];
}

/** The run's tasks, with neighbours merged and the answers to its signals held back. `sent` grows as they are run. */
function* regroup(run: Replayed, sent, chance: (percent: number) => boolean) {
  const recorded = run.completions.flatMap(commandsOf);
  const waiting = run.activations.slice(0, TASKS_OF_A_RUN).map((task) => ({
    ...task,
    jobs: task.jobs.filter((job) => !job.resolveSignalExternalWorkflow),
  }));
  const isReady = (task) => task?.jobs.every((job) => isDue(job, sent, recorded));
  const orders = chance(70) ? orderToReport(run) : [];
  let signalsAnswered = 0;
  yield waiting.shift();
  while (waiting.length > 0) {
    const [next, afterNext] = waiting;
    const inFlight = sent.flatMap((command) => command.signalExternalWorkflowExecution ?? []).slice(signalsAnswered);
    if (!isReady(next) && inFlight.length === 0) return;

    const count = isReady(afterNext) && isLocal(next) === isLocal(afterNext) && chance(25) ? 2 : 1;
    const taken = waiting.splice(0, isReady(next) ? count : 0);
    const jobs = taken.flatMap((task) => task.jobs);
    if (!taken.some(isLocal)) {
      if (taken.length > 0 && chance(60)) jobs.push(...orders);
      if (taken.length === 0 || (jobs.length > 0 && chance(60))) {
        signalsAnswered += inFlight.length;
        jobs.push(...inFlight.map(({ seq }) => ({ resolveSignalExternalWorkflow: { seq } })));
      }
    }
    const others = jobs.filter((job) => !comesFirst(job));
    if (chance(40)) others.reverse();
    if (jobs.length > 0) yield { ...next, jobs: [...jobs.filter(comesFirst), ...others] };
  }
}

/** Gives the number of tasks that both builds ran, and how the last one differs, if it does. */
async function compare(run: Replayed, sandboxes, seed: number) {
  const draws = fc.sample(fc.noBias(fc.nat(99)), { seed, numRuns: TASKS_OF_A_RUN * 6 });
  const [released, today] = [await restart(sandboxes[0], run), await restart(sandboxes[1], run)];
  const sent = [];
  let tasks = 0;
  try {
    for (const task of regroup(run, sent, (percent) => draws.pop()! < percent)) {
      tasks++;
      const replayed = { ...task, isReplaying: true };
      const completions = [await released.activate(replayed), await today.activate(replayed)];
      const [then, now] = completions.map((it) => (it.failed ? 'failed' : commandsOf(it).map(nameOf).join(', ')));
      if (then !== now) {
        const lastCall = sent.map(nameOf).findLast((name) => name.includes('Activity '));
        return { tasks, difference: `after ${lastCall}, ${task.jobs.map(kindOf).join(' + ')}: [${then}] is [${now}]` };
      }
      if (ENDS_A_RUN.test(then)) break;
      sent.push(...commandsOf(completions[0]));
    }
    return { tasks };
  } finally {
    await released.dispose();
    await today.dispose();
  }
}

const [releaseDist, ...recordings] = process.argv.slice(2);
const bundles = [await bundle(releaseDist), await bundle(DIST)];
const histories = await Promise.all(recordings.map((name) => loadHistories(join(RECORDINGS, name))));
const runs = await recordActivations(bundles[0], histories.flat());
const sandboxes = await Promise.all(bundles.map(sandboxOf));

const differences = new Set<string>();
let [seed, tasks] = [0, 0];
for (const run of runs) {
  for (let grouping = 0; grouping < GROUPINGS_OF_A_RUN; grouping++) {
    const outcome = await compare(run, sandboxes, seed++);
    tasks += outcome.tasks;
    if (outcome.difference) differences.add(`${run.options.info.workflowType} ${outcome.difference}`);
  }
}
console.log(JSON.stringify({ runs: runs.length, tasks, differences: [...differences].sort() }, null, 1));
