import { onLab, type TestCloud } from '../../test/support/cloud.js';
import { eventually } from '../../test/support/eventually.js';
import { fault, SERVER_CREATE } from '../../test/support/fault-proxy.js';
import type { Driver, Work } from '../contenders/contender.js';
import type { Outcome } from '../programs.js';
import { type Cores, labBusySeconds } from './cores.js';

export type Metric =
  `${'up' | 'down'}${'Seconds' | 'Requests' | 'FirstWrite' | 'CloudCpu'}` | 'serversInCloud' | 'creates' | 'tries';
export type Figures = Partial<Record<Metric, number>>;

export interface Case {
  id: string;
  title: string;
  servers: number;
  networked: boolean;
  cores: Cores;
  /** The ids of the contenders that take part by default. Absent for all. */
  only?: string[];
  measure(driver: Driver, work: Work): Promise<Figures>;
}

const PATIENCE = { timeoutMs: 600_000 };
/** How often a user runs a failing command before giving up. */
const MAX_TRIES = 8;

const SPEED = { servers: 40, networked: true, measure: upAndDown };
const FAULTY = {
  servers: 20,
  networked: false,
  cores: 'shared',
  only: ['floor', 'opentofu-10', 'opentofu-40', 'openstacksdk', 'muster'],
} satisfies Partial<Case>;

export const CASES: Case[] = [
  { ...SPEED, id: 'speed', title: 'Up and down', cores: 'separate' },
  {
    ...SPEED,
    id: 'shared',
    title: 'Up and down on shared cores',
    cores: 'shared',
    only: ['floor', 'lean-floor', 'muster'],
  },
  { ...FAULTY, id: 'kill', title: 'Killed half way, then run again', measure: killedHalfWay },
  { ...FAULTY, id: '504', title: 'One create in four answered 504', measure: lostAnswers },
];

/** A time counts only if the cloud, asked directly, agrees that the work is done. */
async function upAndDown(this: Case, driver: Driver, { cloud, servers }: Work): Promise<Figures> {
  const up = await timed(this, cloud, 'up', driver);
  const built = await cloud.servers();
  const usable = built.filter(({ status, addresses }) => status === 'ACTIVE' && Object.keys(addresses).length > 0);
  if (built.length !== servers || usable.length !== servers) {
    throw new Error(
      `Wanted ${servers} servers; the cloud has ${built.length}, ${usable.length} ACTIVE with an address`,
    );
  }
  const down = await timed(this, cloud, 'down', driver);
  await cloud.assertEmpty();
  return { ...up, ...down };
}

async function killedHalfWay(driver: Driver, { cloud, servers }: Work): Promise<Figures> {
  let firstTry: Outcome | undefined;
  const ended = driver.up().then((outcome) => (firstTry = outcome));
  const accepted = (): number => cloud.proxy.creates().filter(({ upstreamStatus }) => upstreamStatus === 202).length;

  // The kill is set off by the answer itself: polling for it would let a quick contender get further than a slow one.
  const halfWay = new Promise<void>((resolve) => {
    const watch = fault.transform(() => void (accepted() >= servers / 2 && resolve()));
    cloud.proxy.on(SERVER_CREATE, watch);
  });
  await Promise.race([halfWay, ended]);
  if (firstTry) throw new Error(`It ended before it could be killed:\n${firstTry.output}`);
  await driver.crash();
  await ended;

  const tries = 1 + (await repeatUntilSuccess(driver));
  return { tries, ...(await countOnceSettled(cloud)) };
}

async function lostAnswers(driver: Driver, { cloud }: Work): Promise<Figures> {
  const rule = cloud.proxy.on(SERVER_CREATE, fault.forwardThenAnswer(504), { every: 4 });
  const tries = await repeatUntilSuccess(driver);
  if (rule.hits === 0) throw new Error('No create was answered 504: this case needs at least 4 servers');
  return { tries, ...(await countOnceSettled(cloud)) };
}

async function timed({ cores }: Case, { proxy }: TestCloud, way: 'up' | 'down', driver: Driver): Promise<Figures> {
  proxy.resetLog();
  const [beganAtMs, busyBefore] = [Date.now(), labBusySeconds()];
  const { ok, output } = await driver[way]();
  const seconds = (Date.now() - beganAtMs) / 1000;
  if (!ok) throw new Error(`It failed:\n${output}`);
  const [firstWrite] = proxy.requests(way === 'up' ? SERVER_CREATE : { service: 'compute', method: 'DELETE' });
  return {
    [`${way}Seconds`]: seconds,
    [`${way}Requests`]: proxy.count(),
    [`${way}FirstWrite`]: firstWrite && (firstWrite.receivedAt - beganAtMs) / 1000,
    ...(onLab && cores === 'separate' && { [`${way}CloudCpu`]: Number((labBusySeconds() - busyBefore).toFixed(2)) }),
  };
}

/** Gives the number of tries. */
async function repeatUntilSuccess(driver: Driver): Promise<number> {
  for (let tries = 1; ; tries++) {
    const { ok, output } = await driver.up();
    if (ok) return tries;
    if (tries === MAX_TRIES) throw new Error(`It failed ${tries} times, last with:\n${output}`);
  }
}

/** A create that a dead client left in flight still makes a server, so those are waited for. */
async function countOnceSettled(cloud: TestCloud): Promise<Figures> {
  await eventually(() => cloud.proxy.requests(SERVER_CREATE).every(({ finishedAt }) => finishedAt), PATIENCE);
  return { serversInCloud: (await cloud.servers()).length, creates: cloud.proxy.creates().length };
}
