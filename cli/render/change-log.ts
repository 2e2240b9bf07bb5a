import type { MusterError } from '../../client/index.js';
import { describeProblem, detailOf, fromNow, phaseOf, wholeSeconds, type StatusOrListed } from './phrases.js';
import { colorsFor, printable } from './terminal.js';

export function describeOutage({ message }: MusterError): string {
  return `${printable(message)} Waiting for it to come back.`;
}

/** Progress as plain lines, for logs and pipes: one for each change that a reader would notice. */
export class ChangeLog {
  private readonly startedAtMs = Date.now();
  private readonly lastPrinted = new Map<string, string>();

  constructor(private readonly stream: NodeJS.WriteStream) {}

  /** Takes a sanitized status. */
  update(status: StatusOrListed): void {
    const { ref, problem } = status;
    this.lastPrinted.delete('outage');
    this.printIfChanged(
      ref,
      [ref, phaseOf(status, colorsFor(this.stream)), detailOf(status)].filter(Boolean).join('  '),
    );
    if (!problem) return void this.lastPrinted.delete(`${ref} problem`);
    const text = `${ref}  ${describeProblem(problem)}`;
    const next = problem.nextAttemptAt ? `; next attempt ${fromNow(problem.nextAttemptAt)}` : '';
    // Each failed attempt is printed, even with the same cause as the last.
    this.printIfChanged(`${ref} problem`, text.replace(/\.$/, '') + next, `${text} ${status.failures[problem.reason]}`);
    this.printIfChanged(`${ref} remedy`, `${ref}  Remedy: ${problem.remedy}`);
  }

  outage(error: MusterError): void {
    this.printIfChanged('outage', describeOutage(error));
  }

  private printIfChanged(topic: string, line: string, identity = line): void {
    if (this.lastPrinted.get(topic) === identity) return;
    this.lastPrinted.set(topic, identity);
    this.stream.write(`[${wholeSeconds(Date.now() - this.startedAtMs)}] ${line}\n`);
  }
}
