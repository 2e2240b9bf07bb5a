// What is already there, in the cloud and in Temporal, before a server or a pool first acts.
import { isSameOwner, mayBeCopy, type Owned, type Pin, type ResourceKind, type Stamp } from '../../model/ownership.js';
import { parseMemberName, parseRef, refOf } from '../../model/ref.js';
import type { ActivityContext } from '../context.js';
import { memberRuns, OPEN, otherRuns, TERMINATED, type Run } from '../temporal/workflows.js';
import { allStamped } from './inventory.js';

export interface SurveyRequest {
  cloud: string;
  pin?: Pin;
  name: string;
  pool?: string;
  kinds: ResourceKind[];
}

export interface Survey {
  pin: Pin;
  own: Owned[];
  /** Stamped with this name by another installation, or for another owner. */
  foreign: Owned[];
  /** A terminated run may have a create on its way until then. */
  quietAtMs: number;
}

export interface PoolSurvey {
  pin: Pin;
  /** Slots whose workflow is open. */
  open: number[];
  /** Slots that hold something of this pool's, or soon may. */
  stamped: number[];
  foreignSlots: number[];
  /** A few examples. */
  foreign: Owned[];
}

export interface SurveyActivities {
  surveyServer(request: SurveyRequest): Promise<Survey>;
  /** Where a terminated run of this resource was working. Needs no cloud. */
  findFormerPin(ref: string, cloud: string): Promise<Pin | undefined>;
  surveyPool(request: SurveyRequest): Promise<PoolSurvey>;
}

export function surveyActivities(context: ActivityContext): SurveyActivities {
  const { client } = context;

  async function stampedAs(
    request: SurveyRequest,
    earlier: Run[],
    matches: (stamp: Stamp) => boolean,
  ): Promise<{ pin: Pin; found: Owned[] }> {
    const pin = request.pin ?? (await context.pinProject(request.cloud));
    const cloud = await context.open(pin);
    const list = async (kinds: ResourceKind[]): Promise<Owned[]> =>
      (await allStamped(cloud, kinds)).filter(({ stamp }) => matches(stamp));
    const found = await list(request.kinds);
    // What was built from an earlier spec may have parts that this one lacks.
    const otherKinds = (['volume', 'address'] as const).filter((kind) => !request.kinds.includes(kind));
    if (found.length > 0) found.push(...(await list(otherKinds)));
    return { pin, found: withoutCopies(found, earlier) };
  }

  const earlierRuns = (ref: string): Promise<Run[]> => otherRuns(client, ref, `(${OPEN} OR ${TERMINATED})`);

  return {
    async surveyServer(request) {
      const { name, pool } = request;
      const earlier = await earlierRuns(refOf({ kind: 'Server', name }));
      const quietAtMs = Math.max(0, ...earlier.map(quietAt));
      const { pin, found } = await stampedAs(request, earlier, ({ server }) => server === name);
      const isOwn = ({ stamp }: Owned): boolean =>
        isSameOwner(stamp, { installation: pin.installation, server: name, pool });
      return {
        pin,
        own: found.filter(isOwn),
        foreign: found.filter((owned) => !isOwn(owned) && !owned.deleting),
        quietAtMs,
      };
    },

    async findFormerPin(ref, cloud) {
      const runs = await earlierRuns(ref);
      return runs.find(({ state, memo }) => state === 'terminated' && memo.pin?.cloud === cloud)?.memo.pin;
    },

    async surveyPool(request) {
      const pool = request.name;
      // In this order, so that a member that is terminated meanwhile is in one of the lists.
      const open = await memberRuns(client, pool, OPEN);
      const terminated = await memberRuns(client, pool, TERMINATED);
      const unquiet = terminated.filter((run) => quietAt(run) > Date.now());
      const { pin, found } = await stampedAs(
        request,
        terminated,
        ({ server }) => parseMemberName(server)?.pool === pool,
      );
      const isOwn = ({ stamp }: Owned): boolean => stamp.installation === pin.installation && stamp.pool === pool;
      const foreign = found.filter((owned) => !isOwn(owned) && !owned.deleting);
      const slotsOf = (names: (string | undefined)[]): number[] => [
        ...new Set(names.flatMap((name) => parseMemberName(name ?? '')?.slot ?? [])),
      ];
      const nameOf = ({ ref }: Run): string | undefined => parseRef(ref)?.name;
      return {
        pin,
        open: slotsOf(open.map(nameOf)),
        stamped: slotsOf([...found.filter(isOwn).map(({ stamp }) => stamp.server), ...unquiet.map(nameOf)]),
        foreignSlots: slotsOf(foreign.map(({ stamp }) => stamp.server)),
        foreign: foreign.slice(0, 2),
      };
    },
  };
}

/** A renamed server is ours only if an earlier run knew it by id. If not, it keeps its volume and address too. */
function withoutCopies(found: Owned[], earlier: Run[]): Owned[] {
  const known = new Set(earlier.map(({ memo }) => memo.owns?.ids.server));
  const isDoubted = (owned: Owned): boolean => mayBeCopy(owned) && !known.has(owned.id);
  const attemptsOf = (some: Owned[]): Set<string> => new Set(some.map(({ stamp }) => stamp.attempt));
  const doubted = attemptsOf(found.filter(isDoubted));
  const proven = attemptsOf(found.filter((owned) => owned.kind === 'server' && !isDoubted(owned)));
  return found.filter(
    (owned) => !isDoubted(owned) && (proven.has(owned.stamp.attempt) || !doubted.has(owned.stamp.attempt)),
  );
}

/** A run holds quota for as long as it may have a create on its way. */
function quietAt({ state, closedAtMs = 0, memo: { hold } }: Run): number {
  return state === 'terminated' && hold?.granted ? closedAtMs + hold.graceMs : 0;
}
