/**
 * Each activity's name in the source, and the name that histories record and the Temporal UI shows.
 * The name on the left may change. The name on the right never does.
 */
export const ACTIVITY_NAMES = {
  checkSpec: 'checkSpec',

  // A server's steps
  resolveNames: 'resolveServer',
  findImageId: 'findImageId',
  reserveQuota: 'reserve',
  releaseQuota: 'release',
  createBootVolume: 'createVolume',
  awaitBootVolume: 'awaitVolume',
  createServer: 'createServer',
  pollForFault: 'awaitBuild',
  readServer: 'readServer',
  createFloatingIp: 'createAddress',
  readFloatingIp: 'readAddress',
  reattachFloatingIp: 'reattachAddress',
  awaitTcpPort: 'awaitPort',
  registerNode: 'register',
  deregisterNode: 'deregister',
  awaitRegistry: 'awaitRegistry',
  checkRegistration: 'checkRegistration',
  readHealth: 'readHealth',
  cleanUpRegistration: 'cleanUpRegistration',
  abandonRegistration: 'disownRegistration',
  applySettings: 'applySettings',
  importServer: 'importServer',
  spareVolumes: 'spareVolumes',
  readConsole: 'readConsole',
  rebootServer: 'rebootServer',

  // Parts
  surveyParts: 'surveyParts',
  createPart: 'createPart',
  prepareParts: 'prepareParts',
  claimParts: 'claimParts',
  bindAddress: 'bindAddress',
  unbindAddresses: 'unbindAddresses',
  restampPart: 'restampPart',
  deletePart: 'deletePart',

  // Stamped servers, volumes and floating IPs
  discoverServer: 'surveyServer',
  findTerminatedRunPin: 'findFormerPin',
  findOwned: 'findOwned',
  deleteOwned: 'deleteOwned',
  adoptResource: 'restamp',
  removeStamp: 'unstamp',

  // Pools
  discoverPool: 'surveyPool',
  checkMemberWorkflows: 'takeCensus',
  findSlotsWithServer: 'findSlotsWithServer',
  probeCloud: 'probeCloud',

  // Leases
  checkLeases: 'checkLeases',
  findPools: 'findPools',

  // Hosts
  readEarlierHostRun: 'recallHost',
  readHost: 'readHost',
  enrollHost: 'enrollHost',
  changeNode: 'changeNode',
  awaitNode: 'awaitNode',
  findObstacle: 'findObstacle',
  connectHost: 'connectHost',
  releaseHostPorts: 'releaseHostPorts',
  rebootHost: 'rebootHost',

  // The ledger and the audit
  readUsage: 'readUsage',
  findHolds: 'findHolds',
  findOrphanedHolds: 'findUnclaimed',
  findDrift: 'compareScope',
  watchLostCreate: 'watchForLateArrival',

  // Reports
  readQuota: 'readQuota',
  findOrphans: 'findOrphans',
  runDoctorChecks: 'examineCloud',
  listClouds: 'listClouds',
  describeImports: 'describeImports',
  gatherPlanFacts: 'gatherPlanFacts',
} as const;

export type ActivityName = keyof typeof ACTIVITY_NAMES;
