import colors from 'picocolors';
import type { Status } from '../../client/index.js';

const clock = () => colors.dim(`${process.uptime().toFixed(1).padStart(6)}s`);

export function printHeading(text: string): void {
  console.log(`\n${colors.bold(text)}`);
}

/** Something that the demo does to Muster or its cloud. */
export function printIntervention(text: string): void {
  console.log(`${clock()}  ${colors.magenta(`>> ${text}`)}`);
}

export function printJobEvent(ref: string, text: string): void {
  console.log(`${clock()}  ${ref}  ${text}`);
}

/** Gives a function that prints a status, unless the line would repeat the line before. */
export function statusPrinter(): (status: Status) => void {
  let last: string | undefined;
  let lastReason: string | undefined;
  return (status) => {
    // A backoff can pass between two polls, but its problem stays.
    const line = describe(status, status.phase === 'Backoff' || status.problem?.reason !== lastReason);
    lastReason = status.problem?.reason;
    if (line !== last) console.log(`${clock()}  ${status.ref}  ${line}`);
    last = line;
  };
}

function describe({ phase, problem, replicas, step, addresses, nodeUuid }: Status, withProblem: boolean): string {
  const label = phase.padEnd('Provisioning'.length);
  if (replicas) {
    return `${phase === 'Ready' ? colors.green(label) : label}  ${replicas.ready} of ${replicas.wanted} ready`;
  }
  if (phase === 'Ready') return `${colors.green(label)}  at ${addresses?.[0]?.address}, as Ironic node ${nodeUuid}`;
  if (withProblem && problem) return `${colors.yellow(label)}  ${problem.reason}: ${problem.fault ?? problem.message}`;
  return `${label}  ${step ?? ''}`.trimEnd();
}
