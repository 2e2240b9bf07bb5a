// What is done to each result and each cause on its way from an activity into a history.
import { isReason, withReasonDefaults, type Cause } from '../../model/reasons.js';
import type { Secrets } from './secrets.js';

/** The keys under which a cloud's or a registry's words can leave an activity. */
const TEXT_KEYS = new Set(['message', 'fault', 'note', 'detail', 'lastError', 'found']);
/** A text is repeated in statuses, stories and signals, and Temporal takes no payload over 2 MB. */
const LONGEST_TEXT = 2000;

/** Blanks the secrets in the value's texts, cuts long ones short, and spells out its causes. */
export async function outgoing<T>(value: T, secrets: Secrets): Promise<T> {
  let hasText = false;
  const whole = rewrite(value, '', (text) => ((hasText = true), text));
  if (!hasText) return whole as T;
  // A cloud may quote a secret that another worker sent it.
  await secrets.readAll();
  // Cut last, or half a secret would be left.
  return rewrite(value, '', (text, key) => cutShort(secrets.blank(text, key === 'fault' || key === 'lastError'))) as T;
}

function cutShort(text: string): string {
  return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text;
}

function rewrite(value: unknown, key: string, edit: (text: string, key: string) => string): unknown {
  if (typeof value === 'string') return TEXT_KEYS.has(key) ? edit(value, key) : value;
  if (Array.isArray(value)) return value.map((item) => rewrite(item, key, edit));
  // A template is the user's own text, whatever its metadata keys are called.
  if (typeof value !== 'object' || value === null || key === 'builtFrom') return value;
  const entries = Object.entries(isCause(value) ? withReasonDefaults(value) : value);
  return Object.fromEntries(entries.map(([name, item]) => [name, rewrite(item, name, edit)]));
}

function isCause(value: object): value is Cause {
  return 'reason' in value && 'message' in value && isReason(value.reason);
}
