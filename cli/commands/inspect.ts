import { MusterError, type Goal, type Listed, type ListOptions, type Muster, type Status } from '../../client/index.js';
import type { AnyKind } from '../../model/ref.js';
import { EXIT } from '../failure.js';
import { followAll, type WaitFlags } from '../follow.js';
import { startWatchDisplay } from '../render/watch.js';
import { renderExplanation, renderList, renderOutcomes, renderStatus } from '../render/status.js';
import { printNotice, printResult } from '../render/terminal.js';
import { interruptible, withMuster } from '../session.js';

interface GetFlags {
  json?: boolean;
  watch?: boolean;
  members?: boolean;
  cloud?: string;
}

export function get(what: string | { kind: AnyKind } | undefined, flags: GetFlags): Promise<void> {
  const kind = typeof what === 'object' ? what.kind : undefined;
  if (kind === 'Lease') return getLeases(flags);
  const target = typeof what === 'string' ? what : { kind, members: flags.members, cloud: flags.cloud };
  return withMuster((muster) => {
    if (flags.watch) return watch(muster, target, flags);
    return typeof target === 'string' ? getOne(muster, target, flags) : getList(muster, target, flags);
  });
}

export function explain(ref: string, flags: { json?: boolean }): Promise<void> {
  return withMuster(async (muster) => printResult(flags, await muster.explain(ref), renderExplanation));
}

export function wait(ref: string, flags: WaitFlags & { for: Goal }): Promise<void> {
  return withMuster((muster) =>
    followAll(muster, [ref], { goal: flags.for, timeout: flags.timeout }, (statuses) => {
      const last = statuses.get(ref);
      if (last) printResult(flags, last, (status) => renderOutcomes([{ ref, outcome: '', status }]));
    }),
  );
}

async function getOne(muster: Muster, ref: string, flags: GetFlags): Promise<void> {
  const status = await muster.get(ref);
  // A script that polls a pool should not pay for a query of each member.
  const withMembers = status.kind === 'Pool' && (flags.members || !flags.json);
  const members = withMembers ? await muster.list({ pool: status.name }) : undefined;
  printResult(flags, { ...status, members }, (shown) => [
    ...renderStatus(shown),
    ...(shown.members?.length ? ['', ...renderList(shown.members)] : []),
  ]);
}

async function getLeases(flags: GetFlags): Promise<void> {
  if (flags.watch) {
    throw new MusterError('InvalidArgument', 'The list of leases cannot be watched.', 'Watch one lease, or its pool.');
  }
  await withMuster(async (muster) => {
    const leases = (await muster.leases()).filter(({ cloud }) => flags.cloud === undefined || cloud === flags.cloud);
    printResult(flags, leases, renderList);
    if (leases.length === 0) printNotice('There is no lease. Ask for one with muster lease NAME --pool POOL.');
  });
}

async function getList(muster: Muster, options: ListOptions, flags: GetFlags): Promise<void> {
  const listed = await muster.list(options);
  printResult(flags, listed, renderList);
  if (listed.length === 0) printNotice('Nothing to list. Create something with muster apply -f FILE.');
  const open = listed.filter(({ phase }) => phase !== 'Terminated');
  if (open.length > 0 && !open.some(({ live }) => live)) {
    printNotice('No worker answered, so this is as last recorded. Start one with muster worker.');
  }
}

function watch(muster: Muster, target: string | ListOptions, flags: GetFlags): Promise<void> {
  return interruptible(async ({ signal }) => {
    const display = startWatchDisplay(flags);
    const unread = new AbortController();
    process.stdout.once('error', () => unread.abort());
    const options = { signal: AbortSignal.any([signal, unread.signal]), onOutage: display.outage };
    const changes: AsyncIterable<Status | Listed[]> =
      typeof target === 'string' ? muster.watch(target, options) : muster.watch(target, options);
    try {
      for await (const change of changes) display.update(change);
    } finally {
      display.stop();
    }
    if (signal.aborted) process.exitCode = EXIT.interrupted;
  });
}
