import { randomUUID } from 'node:crypto';

/** Keystone's ids are UUIDs without the dashes. */
export function hexId(): string {
  return randomUUID().replaceAll('-', '');
}

export function looksLikeUuid(text: string): boolean {
  return /^[0-9a-f]{32}$/i.test(text.replaceAll('-', ''));
}

/** Whole seconds in UTC. The services differ in the suffix that follows the seconds. */
export function timestamp(ms: number, suffix = 'Z'): string {
  return new Date(ms).toISOString().slice(0, 19) + suffix;
}

/** OpenStack reads a time without a zone as UTC, where JavaScript would read it as local. */
export function parseTime(text: string): number {
  return Date.parse(/T[\d:.]+$/.test(text) ? `${text}Z` : text);
}

export function isTrue(text: string | null): boolean {
  return text?.toLowerCase() === 'true' || text === '1';
}

export function pick(record: object, keys: string[]): Record<string, unknown> {
  return Object.fromEntries(Object.entries(record).filter(([key]) => keys.includes(key)));
}
