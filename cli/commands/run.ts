// `muster run`: a lease that lasts as long as a local command.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { hasCode, MusterError } from '../../client/errors.js';
import type { LeasedMachine, LeaseStatus, WithLeaseOptions } from '../../client/index.js';
import { describeOutage } from '../render/change-log.js';
import { describeProblem } from '../render/phrases.js';
import { startProgress } from '../render/progress.js';
import { printable, printNotice, printResult } from '../render/terminal.js';
import { withMuster } from '../session.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** How long a command has to end after SIGTERM, once its lease is lost. */
const KILL_AFTER_MS = 10_000;
/** As a shell gives them. */
const EXIT = { notRunnable: 126, notFound: 127, signalBase: 128 };

type RunFlags = WithLeaseOptions & { json?: boolean; timeout: number };

export function run([program = '', ...args]: string[], flags: RunFlags): Promise<void> {
  return withMuster(async (muster) => {
    const waiting = new AbortController();
    const report = reporter();
    let child: ChildProcess | undefined;
    let [interrupts, stoppedBy] = [0, 'SIGINT' as NodeJS.Signals];
    const onSignal = (signal: NodeJS.Signals): void => {
      stoppedBy = signal;
      // A second signal gives up on the release. The lease then expires.
      const isReleasing = child ? child.exitCode !== null || child.signalCode !== null : waiting.signal.aborted;
      if (isReleasing && interrupts > 0) process.exit(EXIT.signalBase + constants.signals[signal]);
      if (!child) waiting.abort();
      // A terminal has sent Ctrl-C to the command too, and some programs take a second as "do not clean up".
      else if (signal !== 'SIGINT' || !process.stdin.isTTY || interrupts > 0) child.kill(signal);
      interrupts++;
    };
    for (const signal of STOP_SIGNALS) process.on(signal, onSignal);

    const options = { ...flags, ...report, timeoutMs: flags.timeout, signal: waiting.signal };
    try {
      const result = await muster.withLease(options, async (lease, lost) => {
        report.endProgress();
        child = spawn(program, args, { stdio: 'inherit', env: { ...process.env, ...environmentOf(lease) } });
        return { lease, exitCode: await exitCodeOf(child, lost) };
      });
      process.exitCode = result.exitCode;
      if (flags.json) printResult(flags, result, () => []);
    } catch (error) {
      report.endProgress();
      if (hasCode(error, 'Aborted')) return void (process.exitCode = EXIT.signalBase + constants.signals[stoppedBy]);
      if (!hasCode(error, 'Timeout', 'Deleted', 'NotFound')) throw error;
      const outcome = child ? 'The command was stopped.' : 'The command was not run, and the lease has ended.';
      throw new MusterError(error.code, error.message, outcome);
    } finally {
      for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
    }
  });
}

function environmentOf({ ref, machines }: LeaseStatus): NodeJS.ProcessEnv {
  const addressOf = ({ addresses }: LeasedMachine): string[] => {
    const best = addresses.find(({ type }) => type === 'floating') ?? addresses[0];
    return best ? [best.address] : [];
  };
  return {
    MUSTER_LEASE: ref,
    MUSTER_MACHINES: JSON.stringify(machines),
    MUSTER_ADDRESSES: machines.flatMap(addressOf).join(' '),
  };
}

async function exitCodeOf(child: ChildProcess, lost: AbortSignal): Promise<number> {
  let killTimer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    child.kill('SIGTERM');
    killTimer = setTimeout(() => child.kill('SIGKILL'), KILL_AFTER_MS);
  };
  if (lost.aborted) stop();
  else lost.addEventListener('abort', stop);
  try {
    const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
    return code ?? EXIT.signalBase + constants.signals[signal];
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    const why = isMissing ? 'there is no such program, and no shell is used' : (error as Error).message;
    printNotice(printable(`error: Cannot run ${child.spawnfile}: ${why}.`));
    return isMissing ? EXIT.notFound : EXIT.notRunnable;
  } finally {
    lost.removeEventListener('abort', stop);
    clearTimeout(killTimer);
  }
}

/** Shows progress until the grant. After that the terminal is the command's, and only trouble is printed. */
function reporter(): Required<Pick<WithLeaseOptions, 'onProgress' | 'onOutage'>> & { endProgress(): void } {
  let progress: ReturnType<typeof startProgress> | undefined = startProgress(['lease'], 'Ctrl-C gives the lease up.');
  let lastReason: string | undefined;
  return {
    onProgress(lease) {
      if (progress) return progress.update(lease);
      const { ref, problem, ended } = lease;
      if (problem && !ended && problem.reason !== lastReason)
        printNotice(printable(`${ref}  ${describeProblem(problem)}`));
      lastReason = problem?.reason;
    },
    onOutage: (error) => (progress ? progress.outage(error) : printNotice(describeOutage(error))),
    endProgress() {
      progress?.stop();
      progress = undefined;
    },
  };
}
