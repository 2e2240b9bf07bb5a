import { ACTIVITY_NAMES, type ActivityName } from '../protocol/activities.js';
import { findDrift } from './audit/find-drift.js';
import { watchLostCreate } from './audit/start.js';
import { callTargetOf } from './call-target.js';
import { checkSpec } from './check-spec.js';
import { ActivityContext, type ActivityOptions } from './context.js';
import { discoverPool } from './discovery/pool.js';
import { discoverServer } from './discovery/server.js';
import { findTerminatedRunPin } from './discovery/terminated-runs.js';
import {
  awaitNode,
  changeNode,
  connectHost,
  enrollHost,
  findObstacle,
  readHost,
  releaseHostPorts,
} from './host/activities.js';
import { readEarlierHostRun } from './host/earlier-run.js';
import { rebootHost } from './host/reboot.js';
import { bindAddress, claimParts, unbindAddresses } from './parts/claim.js';
import { createPart } from './parts/create.js';
import { deletePart, restampPart } from './parts/ownership.js';
import { prepareParts } from './parts/prepare.js';
import { surveyParts } from './parts/survey.js';
import { checkLeases, findPools } from './pool/leases.js';
import { checkMemberWorkflows } from './pool/member-workflows.js';
import { probeCloud } from './pool/probe-cloud.js';
import { findSlotsWithServer } from './pool/slots-with-server.js';
import { findHolds, findOrphanedHolds } from './quota/holds.js';
import { refreshQuotas } from './quota/metrics.js';
import { releaseQuota, reserveQuota } from './quota/reserve.js';
import { readUsage } from './quota/usage.js';
import { readHealth } from './registries/health.js';
import { listClouds, runDoctorChecks } from './reports/doctor.js';
import { describeImports } from './reports/import.js';
import { findOrphans } from './reports/orphans.js';
import { gatherPlanFacts } from './reports/plan.js';
import { readQuota } from './reports/quota.js';
import { readConsole, rebootServer } from './server/actions.js';
import { importServer, spareVolumes } from './server/import.js';
import { adoptResource, deleteOwned, findOwned, removeStamp } from './server/ownership.js';
import type { CreateOutcome } from './server/send-once.js';
import { awaitBootVolume, createBootVolume } from './server/steps/boot-volume.js';
import { createFloatingIp, readFloatingIp, reattachFloatingIp } from './server/steps/floating-ip.js';
import { pollForFault } from './server/steps/poll-for-fault.js';
import { awaitTcpPort } from './server/steps/readiness.js';
import {
  abandonRegistration,
  awaitRegistry,
  checkRegistration,
  cleanUpRegistration,
  deregisterNode,
  registerNode,
} from './server/steps/register-node.js';
import { findImageId, resolveNames } from './server/steps/resolve-names.js';
import { createServer, readServer } from './server/steps/server.js';
import { applySettings } from './server/steps/settings.js';
import { WorkerSlotShares } from './support/worker-slot-shares.js';
import { wrapActivity } from './support/wrap-activity.js';

export { ensureAudits } from './audit/start.js';
export type { ActivityOptions } from './context.js';
export type { DiscoveryRequest } from './discovery/find-stamped.js';
export type { PoolDiscovery } from './discovery/pool.js';
export type { ServerDiscovery } from './discovery/server.js';
export type { EarlierHostRun } from './host/earlier-run.js';
export type { HostRequest } from './host/observe.js';
export type { QuotaSnapshot } from './quota/snapshot.js';
export type { DeregisterCall, RegistryCall } from './registries/driver.js';
export type * from './registries/registry.js';
export type { HostFacts, PlanFacts, SpecFacts } from './reports/plan-facts.js';
export type { Expectation, Inspection } from './server/inspect.js';
export type { Answer, Question } from './server/steps/register-node.js';
export { CREATE_OVERDUE_MS, type CreateOutcome } from './server/send-once.js';

/**
 * Every activity, under its name in protocol/activities.ts. Each takes the worker's context, then the workflow's
 * arguments. An activity whose name starts with `create` runs on the creates' task queue, and must use `sendOnce`.
 */
const ACTIVITIES = {
  checkSpec: (_context, ...args: Parameters<typeof checkSpec>) => checkSpec(...args),

  // A server's steps
  resolveNames,
  findImageId,
  reserveQuota,
  releaseQuota,
  createBootVolume,
  awaitBootVolume,
  createServer,
  pollForFault,
  readServer,
  createFloatingIp,
  readFloatingIp,
  reattachFloatingIp,
  awaitTcpPort,
  registerNode,
  deregisterNode,
  awaitRegistry,
  checkRegistration,
  readHealth,
  cleanUpRegistration,
  abandonRegistration,
  applySettings,
  importServer,
  spareVolumes,
  readConsole,
  rebootServer,

  // Parts
  surveyParts,
  createPart,
  prepareParts,
  claimParts,
  bindAddress,
  unbindAddresses,
  restampPart,
  deletePart,

  // Stamped servers, volumes and floating IPs
  discoverServer,
  findTerminatedRunPin,
  findOwned,
  deleteOwned,
  adoptResource,
  removeStamp,

  // Pools
  discoverPool,
  checkMemberWorkflows,
  findSlotsWithServer,
  probeCloud,

  // Leases
  checkLeases,
  findPools,

  // Hosts
  readEarlierHostRun,
  readHost,
  enrollHost,
  findObstacle,
  connectHost,
  releaseHostPorts,
  rebootHost,
  changeNode,
  awaitNode,

  // The ledger and the audit
  readUsage,
  findHolds,
  findOrphanedHolds,
  findDrift,
  watchLostCreate,

  // Reports
  readQuota,
  findOrphans,
  runDoctorChecks,
  listClouds,
  describeImports,
  gatherPlanFacts,
} satisfies { [Name in ActivityName]: Implementation<never[], Name extends CreateName ? CreateOutcome : unknown> };

type CreateName = Extract<ActivityName, `create${string}`>;
type Implementation<Args extends unknown[], Result> = (context: ActivityContext, ...args: Args) => Promise<Result>;
type WithoutContext<F> =
  F extends Implementation<infer Args, infer Result> ? (...args: Args) => Promise<Result> : never;
type AsCalledByWorkflows = { [Name in keyof typeof ACTIVITIES]: WithoutContext<(typeof ACTIVITIES)[Name]> };

export type Activities = Omit<AsCalledByWorkflows, CreateName>;
export type CreateActivities = Pick<AsCalledByWorkflows, CreateName>;

export interface ActivitySets {
  regular: object;
  /** For the creates' own task queue. */
  creates: object;
  /** Not an activity: the worker calls this to keep its quota metrics fresh. */
  refreshQuotas(): Promise<void>;
  close(): Promise<void>;
}

/** Makes the activities ready for a worker, under the names that histories record. */
export function buildActivities(options: ActivityOptions): ActivitySets {
  const context = new ActivityContext(options);
  const shares = new WorkerSlotShares(options.activitySlots, callTargetOf);
  const regular: Record<string, unknown> = {};
  const creates: Record<string, unknown> = {};
  for (const [name, run] of Object.entries(ACTIVITIES) as [ActivityName, Implementation<unknown[], unknown>][]) {
    const set = name.startsWith('create') ? creates : regular;
    set[ACTIVITY_NAMES[name]] = wrapActivity((...args) => run(context, ...args), context.secrets, shares);
  }
  return { regular, creates, refreshQuotas: () => refreshQuotas(context), close: () => context.close() };
}
