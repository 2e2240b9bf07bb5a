import { InvalidArgumentError, Option } from 'commander';
import { DURATION_PATTERN, parseDuration } from '../model/duration.js';
import { parseSelector, SELECTOR_FORMS } from '../model/labels.js';
import { objectionToTtl, ttlMsOf } from '../model/lease.js';
import { ALL_KINDS, NAME_PATTERN, parseRef, type AnyKind } from '../model/ref.js';

// Arguments are checked here, so that a typo is reported as a typo even where Temporal cannot be reached.

export function reference(text: string): string {
  if (parseRef(text)) return text;
  const name = NAME_PATTERN.test(text) ? text : 'NAME';
  throw new InvalidArgumentError(`Write server/${name}, pool/${name} or host/${name}, in lower case.`);
}

export function referenceOrKind(text: string): string | { kind: AnyKind } {
  const kind = ALL_KINDS.find((each) => each.toLowerCase() === text.toLowerCase().replace(/s$/, ''));
  return kind ? { kind } : reference(text);
}

export function selectorOption(description: string): Option {
  return new Option('-l, --selector <selector>', description).argParser((text, earlier?: string) => {
    if (!parseSelector(text)) throw new InvalidArgumentError(SELECTOR_FORMS);
    return earlier === undefined ? text : `${earlier},${text}`;
  });
}

export function resourceName(text: string): string {
  if (NAME_PATTERN.test(text)) return text;
  throw new InvalidArgumentError('Give a name alone, such as ci: lower-case letters, digits and hyphens.');
}

/** Takes `ci` and `pool/ci`, and gives the name. */
export function poolName(text: string): string {
  return resourceName(text.replace(/^pool\//, ''));
}

export function tcpPort(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a port from 1 to 65535.');
}

export function leaseReference(text: string): string {
  if (parseRef(text)?.kind === 'Lease') return text;
  throw new InvalidArgumentError(`Write lease/${NAME_PATTERN.test(text) ? text : 'NAME'}, in lower case.`);
}

export function ttl(text: string): string {
  const objection = objectionToTtl(ttlMsOf(text));
  if (objection) throw new InvalidArgumentError(objection);
  return text;
}

export function durationMs(text: string): number {
  if (!DURATION_PATTERN.test(text)) throw new InvalidArgumentError('Give a duration with a unit, such as 90s or 20m.');
  return parseDuration(text);
}

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number, 0 or more.');
  return Number(text);
}

export function repeatable(parse: (text: string) => string = String): (text: string, earlier?: string[]) => string[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

export function timeoutOption(): Option {
  return new Option('--timeout <duration>', 'how long to wait; 0 looks once')
    .default(parseDuration('30m'), '30m')
    .argParser((text) => (text === '0' ? 0 : durationMs(text)));
}
