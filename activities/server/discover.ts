// What is already there, in the cloud and in Temporal, before a server or a pool first acts.
import type { Client } from '@temporalio/client';
import { parseMemberName, parseRef, refOf } from '../../model/ref.js';
import type { ServerTemplate } from '../../model/spec.js';
import type { Leftover } from '../../model/status.js';
import type { ResourceKind } from '../../model/template.js';
import type { TakenSlots } from '../../protocol/audit.js';
import { templateFingerprint } from '../../protocol/fingerprint.js';
import { specQuery } from '../../protocol/messages.js';
import type { Pin } from '../../protocol/pin.js';
import {
  isLiveServer,
  isSameOwner,
  madeAfter,
  mayBeCopy,
  type Stamp,
  type StampedResource,
} from '../../protocol/stamp.js';
import type { ActivityContext } from '../context.js';
import { activityNow } from '../support/clock.js';
import { Failure } from '../support/failures.js';
import { listOtherRuns } from '../temporal/other-runs.js';
import { listMemberRuns, OPEN, TERMINATED, wasReset, type Run } from '../temporal/runs.js';
import { listStamped } from '../nova/list.js';

const QUERY_TIMEOUT_MS = 10_000;

export interface DiscoveryRequest {
  cloud: string;
  pin?: Pin;
  name: string;
  pool?: string;
  kinds: ResourceKind[];
  /** The fingerprint of a server's present template. */
  template?: string;
  /** When a pool's delete was asked for. A server that was made later is not that delete's to remove. */
  deleteAskedAtMs?: number;
}

export interface ServerDiscovery {
  pin: Pin;
  own: StampedResource[];
  /** Stamped with this name by another installation, or for another owner. */
  foreign: StampedResource[];
  /** A terminated run may have a create on its way until then. */
  quietAtMs: number;
  /** When the last terminated run was, which may have been building until then. */
  terminatedAtMs?: number;
  /** What an outdated server was built from, if an earlier run still knows. */
  builtFrom?: ServerTemplate;
  /** The run that asks was reset, so its input may be older than what it finds. */
  reset?: boolean;
}

export interface PoolDiscovery extends TakenSlots, Pick<ServerDiscovery, 'pin' | 'reset'> {
  /** What was made after `deleteAskedAtMs`. Its slots are not among the others. */
  newer?: Leftover[];
  foreignSlots: number[];
  /** A few examples. */
  foreign: StampedResource[];
}

export interface SurveyActivities {
  discoverServer(request: DiscoveryRequest): Promise<ServerDiscovery>;
  /** Where a terminated run of this resource was working. Needs no cloud. */
  findTerminatedRunPin(ref: string, cloud: string): Promise<Pin | undefined>;
  discoverPool(request: DiscoveryRequest): Promise<PoolDiscovery>;
}

export function surveyActivities(context: ActivityContext): SurveyActivities {
  const { client } = context;

  async function stampedAs(
    request: DiscoveryRequest,
    earlier: Run[],
    matches: (stamp: Stamp) => boolean,
  ): Promise<{ pin: Pin; found: StampedResource[] }> {
    const pin = request.pin ?? (await context.pinProject(request.cloud));
    const cloud = await context.open(pin);
    const list = async (kinds: ResourceKind[]): Promise<StampedResource[]> =>
      (await listStamped(cloud, kinds)).filter(({ stamp }) => matches(stamp));
    const found = await list(request.kinds);
    // What was built from an earlier spec may have parts that this one lacks.
    const otherKinds = (['volume', 'address'] as const).filter((kind) => !request.kinds.includes(kind));
    if (found.length > 0) found.push(...(await list(otherKinds)));
    return { pin, found: withoutCopies(found, earlier) };
  }

  const earlierRuns = (ref: string): Promise<Run[]> => listOtherRuns(client, ref, `(${OPEN} OR ${TERMINATED})`);

  return {
    async discoverServer(request) {
      const { name, pool } = request;
      const earlier = await earlierRuns(refOf({ kind: 'Server', name }));
      const quietAtMs = Math.max(0, ...earlier.map(quietAt));
      const { pin, found } = await stampedAs(request, earlier, ({ server }) => server === name);
      const isOwn = ({ stamp }: StampedResource): boolean =>
        isSameOwner(stamp, { installation: pin.installation, server: name, pool });
      const own = found.filter(isOwn);
      return {
        pin,
        own,
        builtFrom: await findFormerTemplate(client, earlier, own.find(isLiveServer)?.stamp.template, request.template),
        reset: own.length > 0 ? await wasReset(client) : undefined,
        foreign: found.filter((owned) => !isOwn(owned) && !owned.deleting),
        quietAtMs,
        terminatedAtMs: Math.max(0, ...earlier.map(({ closedAtMs = 0 }) => closedAtMs)),
      };
    },

    async findTerminatedRunPin(ref, cloud) {
      const runs = await earlierRuns(ref);
      return runs.find(({ state, memo }) => state === 'terminated' && memo.pin?.cloud === cloud)?.memo.pin;
    },

    async discoverPool(request) {
      const pool = request.name;
      // Once the index shows this run, it shows the members of an earlier one.
      if (!request.pin) await earlierRuns(refOf({ kind: 'Pool', name: pool }));
      // In this order, so that a member that is terminated meanwhile is in one of the lists.
      const open = await listMemberRuns(client, pool, OPEN);
      const terminated = await listMemberRuns(client, pool, TERMINATED);
      const { pin, found } = await stampedAs(
        request,
        terminated,
        ({ server }) => parseMemberName(server)?.pool === pool,
      );
      const isHere = ({ scope }: Run): boolean => scope === pin.scope;
      const elsewhere = open.find((run) => !isHere(run));
      if (elsewhere && !request.pin) throw membersElsewhere(pool, elsewhere);
      const unquiet = terminated.filter((run) => isHere(run) && quietAt(run) > activityNow());
      const isOwn = ({ stamp }: StampedResource): boolean =>
        stamp.installation === pin.installation && stamp.pool === pool;
      const foreign = found.filter((owned) => !isOwn(owned) && !owned.deleting);
      const slotsOf = (names: (string | undefined)[]): number[] => [
        ...new Set(names.flatMap((name) => parseMemberName(name ?? '')?.slot ?? [])),
      ];
      const nameOf = ({ ref }: Run): string | undefined => parseRef(ref)?.name;
      const own = found.filter(isOwn);
      const newer = madeAfter(own, request.deleteAskedAtMs);
      const spared = new Set<string | undefined>(newer.map(({ stamp }) => stamp.server));
      const stamped = [...own.map(({ stamp }) => stamp.server), ...unquiet.map(nameOf)];
      return {
        pin,
        open: slotsOf(open.filter(isHere).map(nameOf)),
        stamped: slotsOf(stamped.filter((name) => !spared.has(name))),
        newer: newer.map(({ kind, id, name }) => ({
          kind,
          id,
          name,
          note: 'It was made after the delete was asked for.',
        })),
        reset: await wasReset(client),
        foreignSlots: slotsOf(foreign.map(({ stamp }) => stamp.server)),
        foreign: foreign.slice(0, 2),
      };
    },
  };
}

function membersElsewhere(pool: string, { ref, memo }: Run): Failure {
  const message = `${ref} still runs in cloud ${memo.pin?.cloud}, which is another project. A pool's cloud never changes.`;
  const remedy = `Run muster delete pool/${pool}, which leaves those members alone, and apply it with that cloud.`;
  return new Failure('ScopeChanged', message, { remedy });
}

/** A terminated run still answers queries, for as long as Temporal keeps its history. */
async function findFormerTemplate(
  client: Client,
  earlier: Run[],
  built: string | undefined,
  present: string | undefined,
): Promise<ServerTemplate | undefined> {
  if (!built || !present || built === present) return undefined;
  const informed = earlier.filter(({ memo }) => memo.owns).sort((a, b) => (b.closedAtMs ?? 0) - (a.closedAtMs ?? 0));
  for (const { ref, runId } of informed) {
    const ask = () => client.workflow.getHandle(ref, runId).query(specQuery);
    const spec = await client.withDeadline(Date.now() + QUERY_TIMEOUT_MS, ask).catch(() => undefined);
    if (spec?.kind === 'Server' && templateFingerprint(spec.server) === built) return spec.server;
  }
  return undefined;
}

/** A renamed server is ours only if an earlier run knew it by id. If not, it keeps its volume and address too. */
function withoutCopies(found: StampedResource[], earlier: Run[]): StampedResource[] {
  const known = new Set(earlier.map(({ memo }) => memo.owns?.ids.server));
  const isDoubted = (owned: StampedResource): boolean => mayBeCopy(owned) && !known.has(owned.id);
  const attemptsOf = (some: StampedResource[]): Set<string> => new Set(some.map(({ stamp }) => stamp.attempt));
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
