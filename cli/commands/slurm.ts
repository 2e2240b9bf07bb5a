import type { SlurmPass } from '../../client/index.js';
import { EXIT } from '../failure.js';
import { printable, printNotice, printResult, sanitized, toJson } from '../render/terminal.js';
import { withMuster } from '../session.js';

export function config(ref: string, flags: { json?: boolean; resumeTimeout?: number }): Promise<void> {
  return withMuster(async (muster) =>
    printResult(flags, await muster.slurmConfig(ref, { resumeTimeoutMs: flags.resumeTimeout }), ({ lines }) => lines),
  );
}

export function sync(ref: string, flags: { json?: boolean; once?: boolean; interval?: number }): Promise<void> {
  return withMuster(async (muster) => {
    const stop = new AbortController();
    const onSignal = (signal: NodeJS.Signals): void => {
      // A supervisor ends a service with SIGTERM, and takes any other code than 0 for a failure.
      if (signal === 'SIGINT' || flags.once) process.exitCode = EXIT.interrupted;
      stop.abort();
      // Ends a call that hangs. A pass is safe to cut short anywhere.
      void muster.close();
    };
    process.once('SIGINT', onSignal).once('SIGTERM', onSignal);
    const options = { once: flags.once, intervalMs: flags.interval, signal: stop.signal, onPass: reporter(flags) };
    const { errors } = await muster.slurmSync(ref, options);
    if (flags.once && errors.length > 0) process.exitCode ??= EXIT.failed;
  });
}

/** Prints each change, and each warning or error once for as long as it lasts. */
function reporter({ json, once }: { json?: boolean; once?: boolean }): (pass: SlurmPass) => void {
  let last: { notices: Set<string>; hasFailed: boolean } | undefined;
  return (pass) => {
    const { ref, changes, warnings, errors } = pass;
    const notices = new Set([...warnings.map((it) => `warning: ${it}`), ...errors.map((it) => `error: ${it}`)]);
    const news = [...notices].filter((notice) => !last?.notices.has(notice));
    const hasRecovered = last?.hasFailed === true && errors.length === 0;
    if (!last && !once) printNotice(`Keeping Slurm's nodes and ${ref} in step. Stopping this ends no job.`);
    for (const notice of news) printNotice(printable(notice));
    if (hasRecovered) printNotice('In step again.');
    last = { notices, hasFailed: errors.length > 0 };

    if (once) printResult({ json }, pass, renderChanges);
    else if (!json) for (const line of renderChanges(sanitized(pass))) process.stdout.write(`${line}\n`);
    else if (changes.length + news.length > 0 || hasRecovered) process.stdout.write(`${toJson(pass)}\n`);
    if (once && !json && changes.length + errors.length === 0) printNotice('There was nothing to change.');
  };
}

function renderChanges({ changes }: SlurmPass): string[] {
  return changes.map(({ node, action, detail }) => `${node}  ${action.padEnd(7)}  ${detail || 'cleared'}`);
}
