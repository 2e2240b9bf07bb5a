// Runs Slurm's scontrol. There is no shell, so each argument stays one argument, whatever text it holds.
import { execFile, type ExecFileException } from 'node:child_process';
import { MusterError } from '../errors.js';

/** scontrol gives up on a silent slurmctld well before this, with the better message. */
const TIMEOUT_MS = 120_000;
/** A node takes about a kilobyte. */
const MAX_OUTPUT_BYTES = 256 * 2 ** 20;

/** Gives scontrol's standard output. */
export function scontrol(args: string[], signal?: AbortSignal): Promise<string> {
  // Times are otherwise local, with no zone.
  const env = { ...process.env, SLURM_TIME_FORMAT: '%s' };
  const options = { env, signal, timeout: TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES };
  return new Promise((resolve, reject) => {
    execFile('scontrol', args, options, (error, stdout, stderr) =>
      error ? reject(failureOf(error, stderr.trim() || stdout.trim())) : resolve(stdout),
    );
  });
}

function failureOf(error: ExecFileException, output: string): MusterError {
  if (error.code === 'ENOENT') {
    const nextStep = "Run this where slurmctld runs, or install Slurm's client there and put it on PATH.";
    return new MusterError('Failed', 'There is no scontrol on PATH.', nextStep);
  }
  const why = error.killed ? 'it gave no answer in time' : output.split('\n').slice(-3).join(' ') || error.message;
  const nextStep = 'Check that slurmctld is running, and that scontrol ping works for this user.';
  return new MusterError('Failed', `scontrol failed: ${why}`, nextStep, {}, { cause: error });
}
