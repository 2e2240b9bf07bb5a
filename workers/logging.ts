import { DefaultLogger, type LogEntry, type Logger as TemporalLogger } from '@temporalio/worker';
import { destination, type Level, type Logger, pino } from 'pino';
import type { WorkerOptions } from './options.js';

/** While Temporal is down, each of dozens of pollers logs this message at each try. */
const RETRIED_CALL = /^gRPC call \w+ retried/;
const RETRIED_CALL_QUIET_MS = 30_000;

export function createLogger({ logLevel = 'info', logTo }: Pick<WorkerOptions, 'logLevel' | 'logTo'>): Logger {
  return pino(
    {
      level: logLevel,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    // The default writes in the background, and a line that is still on its way at exit lands after the later ones.
    logTo ?? destination({ sync: true }),
  );
}

/** Passes on what workflows, activities and Temporal's SDK log. */
export function temporalLogger(currentLog: () => Logger): TemporalLogger {
  let quietUntil = 0;
  return new DefaultLogger('DEBUG', (entry) => {
    if (RETRIED_CALL.test(entry.message)) {
      if (performance.now() < quietUntil) return;
      quietUntil = performance.now() + RETRIED_CALL_QUIET_MS;
    }
    const log = currentLog();
    const level = levelOf(entry);
    if (!log.isLevelEnabled(level)) return;
    const { error, taskToken: _token, spanContexts: _spans, ...fields } = entry.meta ?? {};
    log[level]({ ...fields, ...describeError(error, level) }, entry.message);
  });
}

function levelOf({ level, message, meta }: LogEntry): Level {
  const fromSdk = meta?.sdkComponent !== 'workflow' && meta?.sdkComponent !== 'activity';
  if (fromSdk && (level === 'INFO' || isRoutine(message, meta?.error))) return 'debug';
  return level.toLowerCase() as Level;
}

/** An activity's failure that has a reason is reported by its workflow. Any other failure is a bug, and stays loud. */
function isRoutine(message: string, error: unknown): boolean {
  if (message === 'Activity failed') {
    return error instanceof Error && ['ApplicationFailure', 'CancelledFailure', 'AbortError'].includes(error.name);
  }
  if (message.startsWith('No workflows registered')) return true; // the creates' queue has none
  // A workflow moved on, or was given to another worker, before this worker had answered.
  return /^(Task|Activity) not found (when completing|on completion)/.test(message);
}

/** Only the text: an error's other properties could hold a request, with its credentials. */
function describeError(error: unknown, level: Level): { error?: unknown; stack?: string } {
  if (!(error instanceof Error)) return { error };
  const hasReason = error.name === 'ApplicationFailure';
  return { error: error.message, stack: hasReason || level === 'debug' ? undefined : error.stack };
}
