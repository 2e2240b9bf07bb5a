// For `muster doctor`: takes the path of real work, from the configuration to each service, and reports where it fails.
import { describeCause, REASONS, type Reason } from '../../model/reasons.js';
import type { DoctorCheck, DoctorReport } from '../../model/reports.js';
import { ConfigError, SERVICE_NAMES, type Cloud, type Scope, type ServiceName } from '../../openstack/index.js';
import type { ActivityContext } from '../context.js';
import { requireMayEnroll } from '../ironic/drivers.js';
import { classify } from '../support/failures.js';

const NO_SUCH_NAME = 'muster-doctor';
const NO_SUCH_UUID = '00000000-0000-4000-8000-000000000000';

/** Each call needs a valid token, and is filtered so that it stays cheap on a large cloud. */
const SERVICES: Record<ServiceName, { neededFor: string; call: (cloud: Cloud) => Promise<unknown> }> = {
  compute: { neededFor: 'servers and pools', call: ({ compute }) => compute.limits() },
  image: { neededFor: 'servers and pools', call: ({ image }) => image.findImages(NO_SUCH_NAME) },
  network: { neededFor: 'networks and floating IPs', call: ({ network }) => network.findNetworks(NO_SUCH_NAME) },
  volume: { neededFor: 'boot volumes', call: ({ volume }) => volume.limits() },
  baremetal: {
    neededFor: 'hosts and register.ironic',
    call: ({ baremetal }) => baremetal.listNodes({ instanceUuid: NO_SUCH_UUID }),
  },
  'load-balancer': {
    neededFor: 'register.loadBalancer',
    call: ({ loadBalancer }) => loadBalancer.findPools(NO_SUCH_NAME),
  },
};

/** Many clouds list these services but keep them from ordinary users, who lose nothing by that. */
const OFTEN_FORBIDDEN: readonly ServiceName[] = ['baremetal', 'load-balancer'];

/** The usual remedy for an outage is to run this very check. */
const REMEDIES: Partial<Record<Reason, string>> = {
  CloudUnavailable: "Check that the worker can reach that address (DNS, proxy, cacert), or ask the cloud's operator.",
};

export async function listClouds(context: ActivityContext): Promise<string[]> {
  return context.cloudNames();
}

export async function runDoctorChecks(context: ActivityContext, name: string): Promise<DoctorReport> {
  const checks: DoctorCheck[] = [];
  let simulated: boolean | undefined;
  try {
    const cloud = await context.openByName(name);
    const { files, variables } = cloud.source;
    checks.push(ok('config', `Cloud ${cloud.name}, from ${[...files, ...variables].join(', ')}`));
    const scope = await cloud.scope();
    simulated = await cloud.isSimulated();
    checks.push(ok('login', scope.region ? `Accepted, in region ${scope.region}` : 'Accepted'), projectCheck(scope));
    checks.push(...requireEnough(await Promise.all(SERVICE_NAMES.map((service) => checkService(cloud, service)))));
  } catch (error) {
    checks.push(failed(checks.length === 0 ? 'config' : 'login', error));
  }
  return { cloud: name, ok: checks.every(({ outcome }) => outcome !== 'failed'), checks, simulated };
}

function ok(name: string, detail: string): DoctorCheck {
  return { name, outcome: 'ok', detail };
}

function failed(name: string, error: unknown): DoctorCheck {
  const { reason, message, fault, remedy } = classify(error);
  const detail = describeCause({ message, fault });
  return { name, outcome: 'failed', detail, remedy: remedy ?? REMEDIES[reason] ?? REASONS[reason].remedy };
}

function projectCheck({ projectId, projectName }: Scope): DoctorCheck {
  if (projectId) return ok('project', projectName ? `${projectName} (${projectId})` : projectId);
  return { name: 'project', outcome: 'absent', detail: 'None: this login can manage hosts, but not servers.' };
}

async function checkService(cloud: Cloud, service: ServiceName): Promise<DoctorCheck> {
  const { neededFor, call } = SERVICES[service];
  try {
    const { url, version } = await cloud.endpoint(service);
    await call(cloud);
    const major = /\/v(\d+(?:\.\d+)?)(?:\/[^/]+)?$/.exec(url)?.[1];
    const limits = service === 'baremetal' ? await describeIronicLimits(cloud) : '';
    return ok(service, `API ${version ?? major} at ${url}${limits}`);
  } catch (error) {
    const check = failed(service, error);
    const notOffered =
      error instanceof ConfigError || (OFTEN_FORBIDDEN.includes(service) && classify(error).reason === 'Forbidden');
    return notOffered ? { ...check, outcome: 'absent', detail: `${check.detail} Needed for ${neededFor}.` } : check;
  }
}

/** Under Ironic's newer policy every member of a project may list nodes, so a list alone proves little. */
async function describeIronicLimits(cloud: Cloud): Promise<string> {
  if (await requireMayEnroll(cloud)) return '';
  const mayDelete = (await cloud.scope()).roles?.includes('admin');
  return `, for this project's own nodes${mayDelete ? '' : '. Deleting one may need the role admin'}`;
}

/** A cloud needs Nova with Glance, or else Ironic. An absent service that is not needed gets no remedy. */
function requireEnough(checks: DoctorCheck[]): DoctorCheck[] {
  const has = (service: ServiceName): boolean =>
    checks.some(({ name, outcome }) => name === service && outcome !== 'absent');
  const needed = has('compute') ? 'image' : has('baremetal') ? undefined : 'compute';
  return checks.map((check) => {
    if (check.outcome !== 'absent') return check;
    return check.name === needed ? { ...check, outcome: 'failed' } : { ...check, remedy: undefined };
  });
}
