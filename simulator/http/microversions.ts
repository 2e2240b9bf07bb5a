import type { IncomingHttpHeaders } from 'node:http';
import { header, type Microversions } from './api.js';
import { refuse } from './errors.js';

/** The minor version that a request asks for, or the oldest supported version if the request names none. */
export function negotiate(versions: Microversions, headers: IncomingHttpHeaders): number {
  const standard = new RegExp(`${versions.serviceType} +([^,\\s]+)`, 'i');
  const asked =
    standard.exec(header({ headers }, 'OpenStack-API-Version') ?? '')?.[1] ??
    (versions.legacyHeader && header({ headers }, versions.legacyHeader));
  if (!asked) return versions.min;
  if (asked === 'latest') return versions.max;
  if (!/^\d+\.\d+$/.test(asked)) {
    refuse(400, `API Version String ${asked} is of invalid format. Must be of format MajorNum.MinorNum.`);
  }
  const [major, minor = 0] = asked.split('.').map(Number);
  if (major !== versions.major || minor < versions.min || minor > versions.max) throw versions.refusal(asked);
  return minor;
}

export function versionHeaders(versions: Microversions, minor: number): Record<string, string> {
  const version = `${versions.major}.${minor}`;
  return {
    'OpenStack-API-Version': `${versions.serviceType} ${version}`,
    ...(versions.legacyHeader && { [versions.legacyHeader]: version }),
  };
}
