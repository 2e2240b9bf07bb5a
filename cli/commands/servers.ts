import type { LogsOptions, Muster, ServerRequested, Status } from '../../client/index.js';
import { hasCode, MusterError } from '../../client/errors.js';
import { protectionRefusal } from '../../model/protection.js';
import { poolRef } from '../../model/ref.js';
import { confirm, requireTerminalOrYes } from '../confirm.js';
import { EXIT } from '../failure.js';
import { followAll, type WaitFlags } from '../follow.js';
import { ago } from '../render/phrases.js';
import { renderOutcomes } from '../render/status.js';
import { printable, printNotice, printResult } from '../render/terminal.js';
import { withMuster } from '../session.js';

export function logs(ref: string, flags: LogsOptions & { json?: boolean }): Promise<void> {
  return withMuster(async (muster) => {
    const log = await muster.logs(ref, flags);
    if (log.saved) printNotice(printable(`Saved ${ago(log.at)}, when server ${log.serverId} of ${log.ref} failed.`));
    printResult(flags, log, ({ lines }) => lines);
  });
}

export function reboot(ref: string, flags: { hard?: boolean; json?: boolean }): Promise<void> {
  return withMuster(async (muster) =>
    printResult(flags, { ...(await muster.reboot(ref, flags)), requested: 'reboot' }, () =>
      renderOutcomes([{ ref, outcome: 'reboot requested' }]),
    ),
  );
}

export async function replace(ref: string, flags: WaitFlags & { serverId?: string; yes?: boolean }): Promise<void> {
  requireTerminalOrYes(flags, `replace ${ref}`);
  await withMuster(async (muster) => {
    const status = await muster.get(ref);
    // What was asked about is what is replaced, even if the answer takes long.
    const serverId = flags.serverId ?? status.serverId;
    if (status.protected) throw new MusterError('Refused', protectionRefusal(ref, 'a replacement', status.pool), '');
    if (status.kind === 'Server' && serverId === undefined)
      throw new MusterError('Refused', `${ref} has no server to replace.`, `See muster get ${ref}.`);
    // Without an id, a pool or a host is refused.
    if (!flags.yes && serverId !== undefined && !(await confirm(printable(questionFor(status, serverId))))) {
      process.exitCode = EXIT.failed;
      return printNotice('Nothing was changed.');
    }
    const requested = await muster.replace(ref, { serverId });
    const followed = status.pool ? poolRef(status.pool) : ref;
    const printOutcome = (last?: Status): void =>
      printResult(flags, { ...requested, requested: 'replace', status: last }, (result) =>
        renderOutcomes([
          last ? { ref: followed, outcome: '', status: result.status } : { ...result, outcome: 'replace requested' },
        ]),
      );
    if (flags.detach) return printOutcome();
    if (followed !== requested.ref) await untilGone(muster, requested, followed, flags.timeout);
    let last: Status | undefined;
    await followAll(muster, [followed], { goal: 'ready', timeout: flags.timeout }, (statuses) =>
      printOutcome((last = statuses.get(followed))),
    );
    if (last?.serverId === requested.serverId)
      throw new MusterError(
        'Failed',
        `The replacement of ${ref} was called off.`,
        `See why with muster explain ${ref}.`,
      );
  });
}

function questionFor({ ref, kind, volumeId }: Status, serverId: string): string {
  const disk = kind === 'Server' && volumeId ? `boot volume ${volumeId}` : 'root disk';
  return `Replace server ${serverId} of ${ref}? Its ${disk} is destroyed, and it loses each address that is not stable. Data volumes are kept.`;
}

/** A pool is still Ready until it has heard from the member, so waiting for the pool alone could end at once. */
async function untilGone(
  muster: Muster,
  { ref, serverId }: ServerRequested,
  pool: string,
  timeoutMs: number,
): Promise<void> {
  printNotice(`Waiting for ${pool} to replace ${ref}. Follow it with muster get ${pool} --watch.`);
  try {
    for await (const status of muster.watch(ref, { signal: AbortSignal.timeout(timeoutMs) })) {
      if (status.serverId !== serverId || status.deleting || status.phase === 'Deleted') return;
    }
  } catch (error) {
    if (!hasCode(error, 'Aborted')) throw error;
  }
  throw new MusterError('Timeout', `${ref} still has server ${serverId}.`, `See why with muster explain ${pool}.`);
}
