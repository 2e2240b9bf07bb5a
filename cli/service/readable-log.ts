import colors from 'picocolors';

interface LogLine {
  level: string;
  time: string;
  msg: string;
  workflowId?: string;
  stack?: string;
  [field: string]: unknown;
}

/** These fields are on every line, or only of use to a program. */
const HIDDEN_FIELDS = ['pid', 'hostname', 'namespace', 'sdkComponent', 'taskQueue', 'runId', 'workflowType'];
const LEVEL_COLORS: Record<string, (text: string) => string> = { warn: colors.yellow, error: colors.red };

/** A worker's JSON line, for a person at a terminal. */
export function formatLogLine(json: string): string {
  const { level, time, msg, workflowId, stack, ...fields } = JSON.parse(json) as LogLine;
  const details = Object.entries(fields)
    .filter(([name]) => !HIDDEN_FIELDS.includes(name))
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  const clock = new Date(time).toTimeString().slice(0, 8);
  const parts = [colors.dim(clock), workflowId, (LEVEL_COLORS[level] ?? String)(msg), colors.dim(details.join(' '))];
  return `${parts.filter(Boolean).join(' ')}\n${stack ? `${stack}\n` : ''}`;
}
