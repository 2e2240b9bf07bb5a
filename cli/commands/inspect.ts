import { MusterError } from '../../client/errors.js';
import type { Goal, Listed, ListOptions, Muster, Status } from '../../client/index.js';
import { parseMemberName, parseRef, refOf, type AnyKind } from '../../model/ref.js';
import { EXIT } from '../failure.js';
import { followAll, type WaitFlags } from '../follow.js';
import { startWatchDisplay } from '../render/watch.js';
import { renderList, widthFor } from '../render/list.js';
import { renderExplanation, renderOutcomes, renderStatus } from '../render/status.js';
import { printNotice, printResult } from '../render/terminal.js';
import { interruptible, withMuster } from '../session.js';

interface GetFlags {
  json?: boolean;
  watch?: boolean;
  members?: boolean;
  cloud?: string;
  selector?: string;
  wide?: boolean;
  spec?: boolean;
}

type Subject = string | { kind: AnyKind } | undefined;

export function get(first: Subject, name: string | undefined, flags: GetFlags): Promise<void> {
  const what = subjectOf(first, name);
  const kind = typeof what === 'object' ? what.kind : undefined;
  const { members, cloud, selector } = flags;
  if (selector !== undefined && typeof what === 'string')
    throw new MusterError('InvalidArgument', 'A selector chooses from a list.', `Leave out either -l or ${what}.`);
  if (flags.spec) return getSpec(what, flags);
  if (kind === 'Lease') return getLeases(flags);
  const target = typeof what === 'string' ? what : { kind, members, cloud, selector };
  return withMuster((muster) => {
    if (flags.watch) return watch(muster, target, flags);
    return typeof target === 'string' ? getOne(muster, target, flags) : getList(muster, target, flags);
  });
}

function subjectOf(first: Subject, name: string | undefined): Subject {
  if (first === undefined || name === undefined) return first;
  if (typeof first === 'object') return refOf({ kind: first.kind, name });
  throw new MusterError(
    'InvalidArgument',
    'get shows one resource, or a list.',
    `Leave out either ${first} or ${name}.`,
  );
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
    ...(shown.members?.length ? ['', ...renderList(shown.members.map(withoutLabels), widthFor(flags))] : []),
  ]);
}

/** A member's labels are its pool's, which stand above the list. */
function withoutLabels(member: Listed): Listed {
  return { ...member, labels: undefined };
}

async function getSpec(ref: Subject, flags: GetFlags): Promise<void> {
  if (typeof ref !== 'string')
    throw new MusterError(
      'InvalidArgument',
      '--spec is for one resource.',
      'Name it, as in muster get pool/ci --spec.',
    );
  const { asYaml } = await import('../render/yaml.js');
  await withMuster(async (muster) => {
    await refuseMember(muster, ref);
    const spec = await muster.spec(ref);
    // Not from the sanitized copy, as a spec must lose no character. With `---`, several outputs can be joined.
    printResult(flags, spec, () => ['---', asYaml(spec)]);
  });
}

/** Goes by the list, as `muster.get` would fail for a terminated workflow, whose spec is wanted most. */
async function refuseMember(muster: Muster, ref: string): Promise<void> {
  const parsed = parseRef(ref);
  const pool = parsed?.kind === 'Server' ? parseMemberName(parsed.name)?.pool : undefined;
  if (pool === undefined || !(await muster.list({ pool, queryMembers: false })).some((each) => each.ref === ref))
    return;
  const message = `${ref} is a member of pool/${pool}, and has no spec of its own.`;
  throw new MusterError('InvalidArgument', message, `Ask its pool: muster get pool/${pool} --spec`);
}

async function getLeases(flags: GetFlags): Promise<void> {
  if (flags.watch) {
    throw new MusterError('InvalidArgument', 'The list of leases cannot be watched.', 'Watch one lease, or its pool.');
  }
  if (flags.selector !== undefined) throw new MusterError('InvalidArgument', 'Leases have no labels.', 'Leave out -l.');
  await withMuster(async (muster) => {
    const leases = (await muster.leases()).filter(({ cloud }) => flags.cloud === undefined || cloud === flags.cloud);
    printResult(flags, leases, (shown) => renderList(shown, widthFor(flags)));
    if (leases.length === 0) printNotice('There is no lease. Ask for one with muster lease NAME --pool POOL.');
  });
}

async function getList(muster: Muster, options: ListOptions, flags: GetFlags): Promise<void> {
  const listed = await muster.list(options);
  printResult(flags, listed, (shown) => renderList(shown, widthFor(flags)));
  if (listed.length === 0) {
    const isNarrowed = options.selector !== undefined || options.cloud !== undefined;
    printNotice(isNarrowed ? 'Nothing matches.' : 'Nothing to list. Create something with muster apply -f FILE.');
  }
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
