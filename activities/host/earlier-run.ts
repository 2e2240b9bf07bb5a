// What a host's earlier runs knew. Their memos stay readable after a termination, for Temporal's retention period.
import type { Deployment } from '../../protocol/host.js';
import type { Hold } from '../../protocol/ledger.js';
import type { Pin } from '../../protocol/pin.js';
import type { ActivityContext } from '../context.js';
import { derivedUuid } from '../ironic/stamp.js';
import { listOtherRuns } from '../temporal/other-runs.js';
import { wasReset, type Run } from '../temporal/runs.js';
import { pinIronic } from './pin.js';

export interface EarlierHostRun {
  pin: Pin;
  uuid: string;
  deployed?: Deployment;
  /** The permit of a run that was terminated. */
  hold?: Hold;
  /** The calling run was reset, so its input may be older than what is deployed. */
  reset?: boolean;
}

export async function readEarlierHostRun(
  context: ActivityContext,
  cloud: string,
  ref: string,
): Promise<EarlierHostRun> {
  const [pin, run] = await Promise.all([pinIronic(context, cloud), lastInformedRun(context, ref)]);
  // A deployment is a fact about the machine, so it is remembered even if Ironic has moved to another address.
  const deployed = run?.memo.node?.deployed;
  // A run that ended gave up its node, which may since have been put to another use.
  const uuid = (run?.state !== 'ended' && run?.memo.node?.uuid) || derivedUuid('node', ref);
  const hold = run?.scope === pin.scope ? run.memo.hold : undefined;
  return { pin, uuid, deployed, hold, reset: await wasReset(context.client) };
}

/** The latest run that got as far as recording a node. That run had inherited all that the runs before it knew. */
async function lastInformedRun({ client }: ActivityContext, ref: string): Promise<Run | undefined> {
  const endOf = ({ closedAtMs }: Run): number => closedAtMs ?? Number.MAX_SAFE_INTEGER;
  return (await listOtherRuns(client, ref)).sort((a, b) => endOf(b) - endOf(a)).find(({ memo }) => memo.node);
}
