import { hasCode, MusterError } from '../../client/errors.js';
import type { LeaseRequest, LeaseStatus, ReleaseOptions, RenewOptions } from '../../client/index.js';
import { followAll, type WaitFlags } from '../follow.js';
import { startProgress } from '../render/progress.js';
import { renderOutcomes, renderStatus } from '../render/status.js';
import { printResult } from '../render/terminal.js';
import { interruptible, withMuster } from '../session.js';

export function lease(given: string, flags: LeaseRequest & WaitFlags): Promise<void> {
  const name = given.replace(/^lease\//, '');
  return withMuster(async (muster) => {
    const progress = flags.detach ? undefined : startProgress([`lease/${name}`]);
    const options = { ...flags, timeoutMs: flags.timeout, onProgress: progress?.update, onOutage: progress?.outage };
    try {
      const status = await interruptible(({ signal }) =>
        muster.lease(name, { ...options, signal }).finally(progress?.stop),
      );
      printResult(flags, status, renderStatus);
    } catch (error) {
      if (!hasCode(error, 'Timeout', 'Aborted')) throw error;
      if (error.details.lease && flags.json) printResult(flags, error.details.lease, renderStatus);
      const nextStep = `It keeps its place until it expires. Repeat this command to wait on, or run muster release lease/${name}.`;
      throw new MusterError(error.code, error.message, nextStep);
    }
  });
}

export function renew(ref: string, flags: RenewOptions & { json?: boolean }): Promise<void> {
  return withMuster(async (muster) => {
    const status = await muster.renew(ref, flags);
    printResult(flags, status, (shown) => renderOutcomes([{ ref, outcome: 'renewed', status: shown }]));
  });
}

export function release(ref: string, flags: ReleaseOptions & WaitFlags): Promise<void> {
  return withMuster(async (muster) => {
    const printOutcome = (status?: LeaseStatus): void =>
      printResult(flags, { ref, requested: 'release', status }, (shown) =>
        renderOutcomes([{ ...shown, outcome: shown.status ? '' : 'release requested' }]),
      );
    await muster.release(ref, flags);
    // A later lease of that name is not to be waited for.
    const isLaterLease = flags.uid && (await muster.get(ref as LeaseStatus['ref'])).uid !== flags.uid;
    if (flags.detach || isLaterLease) return printOutcome();
    await followAll(muster, [ref], { goal: 'deleted', timeout: flags.timeout }, (statuses) =>
      printOutcome(statuses.get(ref) as LeaseStatus | undefined),
    );
  });
}
