// The faults come in rounds: some on requests, then one on a process or a workflow.
import { historyFaults } from './history-faults.js';
import { processFaults } from './process-faults.js';
import { Random } from './random.js';
import { pickRequestFault } from './request-faults.js';
import type { Stage } from './stage.js';
import { PATIENCE_MS } from './timing.js';
import { meddle } from './user.js';

const FAULTS_A_ROUND = 30;
/** The share of reads that a round hits. Writes are rarer and matter more, so they are hit more often. */
const INTENSITIES = [0.25, 0.4, 0.6];
const EXTRA_FOR_WRITES = 0.1;

/** Injects exactly `total` faults while users meddle, and returns when their last requests are through. */
export async function storm(stage: Stage, seed: number, total: number) {
  let over = false;
  const { subjects, lettings } = stage;
  await lettings.open();
  await Promise.all([
    lettings.play(
      (stream) => new Random(seed, stream),
      () => over,
    ),
    inject(stage, seed, total).then(() => (over = true)),
    ...subjects.map((subject, index) => meddle(subject, new Random(seed, `user ${index}`), stage, () => over)),
  ]);
}

async function inject(stage: Stage, seed: number, total: number) {
  const { story, subjects } = stage;
  const [plan, aim, dice] = [new Random(seed, 'rounds'), new Random(seed, 'targets'), new Random(seed, 'requests')];
  const refs = [...subjects.map(({ ref }) => ref), ...stage.lettings.refs];
  const blows = { ...processFaults(stage, refs, aim), ...historyFaults(stage, aim) };
  const kinds = Object.keys(blows) as (keyof typeof blows)[];
  const rounds = Math.min(total, Math.max(kinds.length, Math.round(total / FAULTS_A_ROUND)));
  // Every kind comes once before any comes again. Later, the cheap ones that find the most come more often.
  const more = ['resource terminated', 'member terminated', 'lease terminated', 'workflow reset'] as const;
  const deck = plan.shuffled(kinds);
  while (deck.length < rounds) deck.push(...plan.shuffled([...kinds, ...more, ...more]));

  let [injected, allowed, intensity] = [0, 0, 0];
  stage.pickFault = (request) => {
    if (injected >= allowed || !dice.chance(intensity + (request.method === 'GET' ? 0 : EXTRA_FOR_WRITES))) return;
    const { kind, fault } = pickRequestFault(request, dice);
    story.count('faults', kind);
    injected++;
    return fault;
  };
  const until = async (done: () => boolean | Promise<boolean>, what: string) => {
    for (const deadline = Date.now() + PATIENCE_MS; !(await done()); await story.sleep(200)) {
      if (Date.now() > deadline) throw new Error(`Waited in vain for ${what}`);
    }
  };

  const share = (part: number) => Math.round((total - rounds) * Math.min(1, part / rounds));
  for (const [round, kind] of deck.slice(0, rounds).entries()) {
    // Requests go on being hit while Muster reels from the blow, but some faults are saved for the rounds to come.
    allowed = share(round + 2);
    intensity = plan.pick(INTENSITIES);
    await until(() => injected >= share(round + 0.5), 'requests to hit');
    await until(blows[kind], `a chance of "${kind}"`);
    story.count('faults', kind);
    if ((round + 1) % 5 === 0) story.announce(`${injected + round + 1} of ${total} faults`);
  }
  await until(() => injected === allowed, 'requests to hit');
}
