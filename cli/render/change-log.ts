import type { MusterError } from '../../client/index.js';
import { describeProblem, detailOf, fromNow, phaseOf, wholeSeconds, type Shown } from './phrases.js';
import { colorsFor, printable } from './terminal.js';

export function describeOutage({ message }: MusterError): string {
  return `${printable(message)} Waiting for it to come back.`;
}

/** Progress as plain lines, for logs and pipes: one for each change that a reader would notice. */
export class ChangeLog {
  private readonly startedAtMs = Date.now();
  private readonly said = new Map<string, string>();

  constructor(private readonly stream: NodeJS.WriteStream) {}

  /** Takes a sanitized status. */
  update(status: Shown): void {
    const { ref, problem } = status;
    this.said.delete('outage');
    this.say(ref, [ref, phaseOf(status, colorsFor(this.stream)), detailOf(status)].filter(Boolean).join('  '));
    if (!problem) return void this.said.delete(`${ref} problem`);
    const text = `${ref}  ${describeProblem(problem)}`;
    const next = problem.nextAttemptAt ? `; next attempt ${fromNow(problem.nextAttemptAt)}` : '';
    // Each failed attempt is news, even with the same cause as the last.
    this.say(`${ref} problem`, text.replace(/\.$/, '') + next, `${text} ${status.failures[problem.reason]}`);
    this.say(`${ref} remedy`, `${ref}  Remedy: ${problem.remedy}`);
  }

  outage(error: MusterError): void {
    this.say('outage', describeOutage(error));
  }

  private say(topic: string, line: string, identity = line): void {
    if (this.said.get(topic) === identity) return;
    this.said.set(topic, identity);
    this.stream.write(`[${wholeSeconds(Date.now() - this.startedAtMs)}] ${line}\n`);
  }
}
