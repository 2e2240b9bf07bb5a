import { z } from 'zod';
import type { Reply } from '../http/reply.js';
import { compareVersions, SERVICE_TYPES, type ServiceName } from '../service-types.js';
import { optionalText } from '../services/fields.js';

export interface ServiceLocation {
  service: ServiceName;
  /** From the catalog or the settings. */
  url: string;
  projectId: string | undefined;
  /** The microversion from the settings. */
  configuredVersion: string | undefined;
}

export interface VersionedEndpoint {
  url: string;
  version: string | undefined;
  /** The service gave no version document. */
  guessed: boolean;
}

interface VersionRange {
  min: string | undefined;
  max: string | undefined;
}

const entry = z.object({ id: z.string(), min_version: optionalText, version: optionalText, max_version: optionalText });
const documentSchema = z.union([
  z.object({ versions: z.array(entry) }).transform((body) => body.versions),
  z.object({ versions: z.object({ values: z.array(entry) }) }).transform((body) => body.versions.values),
  z.object({ version: entry }).transform((body) => [body.version]),
  entry.transform((body) => [body]),
]);

/** Older Cinder has no routes without a project id. */
const CINDER_WITHOUT_PROJECT = '3.67';

/** Finds a service's base URL and microversion. Ignores the service's links, which often name internal hosts. */
export async function negotiateEndpoint(
  target: ServiceLocation,
  get: (url: string) => Promise<Reply>,
): Promise<VersionedEndpoint> {
  const { root, major, project } = splitUrl(target);
  const versioned = `${root}/${major}`;

  let reply = await get(versioned);
  if (reply.status > 300 && reply.status < 400) reply = await get(`${versioned}/`);
  // An outage must not be remembered as "has no microversions".
  if (reply.status >= 500 || reply.status === 408 || reply.status === 429) throw reply.toError();
  const offered = versionRangeIn(reply, major) ?? versionRangeIn(await get(`${root}/`), major);

  const needsProject = target.service === 'volume' && compareVersions(offered?.max ?? '0', CINDER_WITHOUT_PROJECT) < 0;
  const suffix = project ?? (needsProject ? target.projectId : undefined);
  return {
    url: suffix ? `${versioned}/${suffix}` : versioned,
    version: chooseMicroversion(target, offered),
    guessed: !offered,
  };
}

function splitUrl({ service, url, projectId }: ServiceLocation): { root: string; major: string; project?: string } {
  const [, root, major, project] = /^(.+?\/\/.+)\/(v\d+(?:\.\d+)?)(?:\/([^/]+))?$/.exec(url) ?? [];
  if (root && major && (!project || project === projectId || /^[0-9a-f-]{32,36}$/.test(project))) {
    return { root, major, project };
  }
  return { root: url, major: SERVICE_TYPES[service].versionPath };
}

function versionRangeIn(reply: Reply, major: string): VersionRange | undefined {
  if (!reply.ok && reply.status !== 300) return undefined;
  const found = documentSchema.safeParse(reply.json).data?.find(({ id }) => compareVersions(id, major) === 0);
  if (!found) return undefined;
  const valid = (version?: string) => (version && /^\d+\.\d+$/.test(version) ? version : undefined);
  // Older Ironic gives its range in headers only.
  return {
    min: valid(found.min_version ?? reply.header('x-openstack-ironic-api-minimum-version')),
    max: valid(found.max_version ?? found.version ?? reply.header('x-openstack-ironic-api-maximum-version')),
  };
}

function chooseMicroversion(
  { service, configuredVersion }: ServiceLocation,
  offered: VersionRange | undefined,
): string | undefined {
  const newest = SERVICE_TYPES[service].microversions?.newest;
  const available = offered ? offered.max : configuredVersion;
  if (!newest || !available) return undefined;
  const [lowest = newest] = [newest, available, configuredVersion ?? newest].sort(compareVersions);
  return offered?.min && compareVersions(lowest, offered.min) < 0 ? offered.min : lowest;
}
