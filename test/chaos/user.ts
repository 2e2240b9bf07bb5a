// A restless user, one for each resource.
import type { TestCloud } from '../support/cloud.js';
import type { Random } from './random.js';
import type { Stage } from './stage.js';
import type { Subject } from './subject.js';

const MAX_REPLICAS = 4;
const COMMON = ['apply', 'revise', 'revise', 'revise', 'adjust', 'adjust', 'pause', 'retry', 'delete'] as const;
const FOR_POOLS = [...COMMON, 'scale', 'scale', 'scale'] as const;
const WITH_BELONGINGS = [...FOR_POOLS, 'harm', 'harm', 'harm', 'revise'] as const;

export async function meddle(subject: Subject, random: Random, { t, story }: Stage, isOver: () => boolean) {
  for (let turn = 1; !isOver(); turn++) {
    await act(subject, random, turn, t.cloud);
    // Builds are slow in a storm, so a turn of its own seldom finds a server to harm.
    if (subject.belongings && turn % 2 === 0) await harm(subject, random, t.cloud);
    // Mostly it cuts in on work under way, and sometimes it lets that finish.
    const seconds = random.chance(0.4) && subject.wanted && !subject.paused ? 20 : random.between(1, 4);
    for (let waited = 0; waited < seconds && !isOver(); waited++) {
      await story.sleep(1000);
      if (seconds > 4 && waited % 2 === 1 && (await hasArrived(subject))) break;
    }
  }
}

function hasArrived(subject: Subject) {
  return subject.confirm().then(
    () => true,
    () => false,
  );
}

function harm(subject: Subject, random: Random, cloud: TestCloud) {
  return subject.harm(cloud, random.pick(['delete', 'break']), random.between(0, MAX_REPLICAS));
}

function act(subject: Subject, random: Random, turn: number, cloud: TestCloud) {
  if (!subject.wanted || subject.deleteAsked) return subject.apply();
  if (subject.paused && random.chance(0.6)) return subject.signal('resume');
  const action = random.pick(subject.belongings ? WITH_BELONGINGS : subject.spec.kind === 'Pool' ? FOR_POOLS : COMMON);
  switch (action) {
    case 'apply':
    case 'delete':
      return subject[action]();
    case 'revise':
      return subject.revise(`r${turn}`);
    case 'adjust':
      return subject.adjust(`n${turn}`);
    case 'harm':
      return harm(subject, random, cloud);
    case 'scale':
      return subject.scale(random.between(0, MAX_REPLICAS));
    default:
      return subject.signal(action);
  }
}
