interface ReasonInfo {
  /** `call`: nothing is undone, and the same call is made again. `attempt`: the attempt is over and backs off. */
  repeat: 'call' | 'attempt';
  /** Shows as Blocked. The work is still tried now and then, but the failure will not pass by itself. */
  needsPerson: boolean;
  /** Used when the failure has nothing more exact to say. */
  remedy: string;
  /** For a reason that the first release lacks: the nearest reason that it has. See `failureTypeOf`. */
  sentAs?: string;
}

const transient = (remedy: string): ReasonInfo => ({ repeat: 'call', needsPerson: false, remedy });
const blockedCall = (remedy: string): ReasonInfo => ({ repeat: 'call', needsPerson: true, remedy });
const failedAttempt = (remedy: string): ReasonInfo => ({ repeat: 'attempt', needsPerson: false, remedy });
const blockedAttempt = (remedy: string): ReasonInfo => ({ repeat: 'attempt', needsPerson: true, remedy });

const addedLater = (sentAs: string, info: ReasonInfo): ReasonInfo => ({ ...info, sentAs });

export const REASONS = {
  // Reaching the cloud
  CloudUnavailable: transient('Nothing is lost: work goes on when the cloud answers. If it lasts, run muster doctor.'),
  WorkerLost: transient('Work goes on when a worker takes it up. If it lasts, check that muster worker is running.'),
  WaitingForTurn: addedLater(
    'WorkerLost',
    transient('It goes on when its turn comes. If it lasts, see why that cloud or registry is slow, or add a worker.'),
  ),
  VisibilityUnavailable: addedLater(
    'WorkerLost',
    transient(
      "Work goes on when Temporal's lists do. If it lasts, check its visibility store and that store's rate limit.",
    ),
  ),
  InternalError: transient("This is a bug in Muster, and nothing was undone. Report it with the worker's log."),
  AuthFailed: blockedCall("Correct the credentials in the worker's clouds.yaml; it is read again without a restart."),
  CloudNotConfigured: blockedCall("Correct the worker's clouds.yaml; it is read again without a restart."),
  ScopeChanged: blockedCall('Put back credentials for the project and region that this was created in.'),
  SecretMissing: blockedCall("Put the value in that file in the worker's MUSTER_SECRETS_DIR."),

  // The spec
  ImageNotFound: failedAttempt('Upload or reactivate the image, or apply a spec that names another.'),
  FlavorNotFound: failedAttempt('Apply a spec with a flavor that the cloud offers.'),
  NetworkNotFound: failedAttempt('Create the network, or apply a spec that names another.'),
  KeyPairNotFound: failedAttempt("Create the key pair as the worker's user, or apply a spec that names another."),
  SecurityGroupNotFound: failedAttempt('Create the security group, or apply a spec that names another.'),
  ServerGroupNotFound: failedAttempt('Create the server group, or apply a spec that names another.'),
  VolumeTypeNotFound: addedLater(
    'VolumeFailed',
    failedAttempt('Set server.bootVolume.type to a type that the cloud offers, or leave it out.'),
  ),
  ZoneNotFound: failedAttempt('Apply a spec with a zone that the cloud offers.'),
  AmbiguousName: blockedAttempt('Name the one that you mean by its id.'),
  InvalidRequest: blockedAttempt('Correct what the cloud objects to, and apply the spec again.'),
  Forbidden: blockedAttempt("Give the worker's user the role that the cloud's policy asks for."),
  ReplaceRequired: blockedAttempt('Apply the spec that it was built from, or apply this one with --replace.'),

  // Building and running
  QuotaExceeded: failedAttempt('Raise the quota or delete something; work goes on by itself when there is room.'),
  BuildFailed: failedAttempt("Act on the cloud's fault, or apply a spec with another flavor or zone."),
  BuildTimeout: failedAttempt("Raise policy.buildTimeout if builds are this slow here, or ask the cloud's operator."),
  VolumeFailed: failedAttempt("Check the volume's size and type against the image, or ask the cloud's operator."),
  AddressFailed: failedAttempt("Check that a router joins the server's first network to the external one."),
  AddressLost: addedLater(
    'AddressFailed',
    failedAttempt('Nothing to do: Muster gives the same server a floating IP again.'),
  ),
  ReadinessTimeout: failedAttempt("Check the server's console log, and that its security groups let the worker in."),
  ServerError: failedAttempt(
    'Repair the server, or delete it and apply again. A pool replaces it after unhealthyAfter.',
  ),
  ServerStopped: failedAttempt('Start the server again. Muster leaves it as it is.'),
  ServerGone: failedAttempt('Run muster retry to build it again. A pool does so by itself.'),
  TooManyUnhealthy: failedAttempt('Look for a fault of the cloud. To replace a member anyway, muster delete it.'),
  MemberPaused: transient('Resume that member, or delete it to have it replaced.'),
  DeleteStuck: transient("Ask the cloud's operator, or leave it behind with muster delete --keep."),

  // Volumes, ports and addresses that outlive a server
  PartNotFound: addedLater('InvalidRequest', failedAttempt('Name one that this project has.')),
  PartInUse: addedLater('InvalidRequest', blockedAttempt('Free it, or name another. Then apply again.')),
  PartBusy: addedLater(
    'NodeBusy',
    transient("It goes on when the cloud has freed it. If it lasts, ask the cloud's operator."),
  ),

  // Leases
  PoolFull: addedLater(
    'QuotaExceeded',
    transient('It is served when earlier leases end. To serve more at once, raise scaling.max or replicas.'),
  ),
  PoolUnavailable: addedLater(
    'MemberPaused',
    transient('Resume the pool, apply its spec again, or lease from another pool.'),
  ),
  MemberLeased: addedLater(
    'MemberPaused',
    transient('It goes on when that lease is released or expires. To end it now, run muster release.'),
  ),

  // Failed servers
  FailedServerKept: addedLater(
    'MemberPaused',
    transient('Look at it with muster logs. It is deleted after policy.keepFailed, or at once with muster retry.'),
  ),

  // Ownership
  ForeignOwner: blockedAttempt(
    'If the other installation is gone for good, apply again with --adopt; or choose another name.',
  ),
  HistoryOutdated: addedLater(
    'ForeignOwner',
    blockedCall(
      'The cloud has more than Temporal remembers, as after a restore or a reset. Apply the current spec again.',
    ),
  ),
  ImportRefused: addedLater(
    'ForeignOwner',
    blockedAttempt('Print the spec again with muster import, and apply it with --adopt.'),
  ),
  NameClash: blockedAttempt('Delete the standalone server, or give the pool another name.'),

  // Registration and hosts
  NodeBusy: transient('Ironic is working on the node. If it lasts, look at the conductor that holds its lock.'),
  NodeAssociated: blockedAttempt('Free the node, or take it over by applying again with --adopt.'),
  RegistrationFailed: failedAttempt('Correct the registration details, or make what they point at reachable.'),
  RegistrationTimeout: addedLater(
    'RegistrationFailed',
    failedAttempt("Check the server's console log and its route to the registry, or raise policy.registerTimeout."),
  ),
  RegistryWaiting: addedLater(
    'NodeBusy',
    transient('It goes on when the registry lets it. Look at what the message names.'),
  ),
  NodeUnhealthy: addedLater(
    'ServerError',
    failedAttempt('Repair the machine, or delete it and apply again. A pool replaces it after unhealthyAfter.'),
  ),
  LoadBalancerNotFound: addedLater(
    'RegistrationFailed',
    failedAttempt("Create that Octavia pool in the server's project, or apply a spec that names another."),
  ),
  LoadBalancerFailed: addedLater(
    'RegistrationFailed',
    blockedCall("Ask the cloud's operator to repair the load balancer, or apply a spec that names another pool."),
  ),
  MacInUse: blockedAttempt('Correct bootMac, or remove that port from the other node.'),
  NoFreeSlot: transient('It goes on when another host is through. The cap is the --max-hosts of muster worker.'),
  StepTimeout: transient("Muster goes on waiting. Look at the machine's console, or raise policy.stepTimeout."),
  NodeInMaintenance: blockedCall(
    'Muster goes on when the maintenance is over: openstack baremetal node maintenance unset.',
  ),
  UnexpectedState: blockedCall(
    'Muster leaves a node in that state alone, and goes on once it is active or manageable.',
  ),
  EraseRequired: blockedAttempt(
    'Add erase: true if its disks may be erased, or externallyProvisioned: true if it is in use.',
  ),
  InspectionFailed: failedAttempt("Act on Ironic's last error, or take inspect out of the spec."),
  CleaningFailed: failedAttempt("Act on Ironic's last error; the cleaning is then tried again."),
  AdoptionFailed: failedAttempt("Act on Ironic's last error. The machine is left as it is."),
  UndeployFailed: failedAttempt("Act on Ironic's last error, or leave the node behind with muster delete --keep."),
  PowerFailed: failedAttempt('Check that Ironic can reach the BMC, and that driverInfo is right.'),
  DeployFailed: failedAttempt("Act on Ironic's last error; the deploy is then tried again."),
  BiosFailed: addedLater(
    'CleaningFailed',
    failedAttempt("Look at the BMC's pending settings and jobs, or apply a spec without that setting."),
  ),
  RaidFailed: addedLater(
    'CleaningFailed',
    failedAttempt("Check raid against the machine's disks and controller. The old volumes may be gone."),
  ),
  NodeRefused: addedLater(
    'InvalidRequest',
    blockedAttempt('Ironic would refuse a step, so the node was left as it is. Lift what the message names.'),
  ),
  NetworksRequired: addedLater(
    'InvalidRequest',
    blockedAttempt("Add networks to the spec. If this Ironic deploys without Neutron's ports, add networks: []."),
  ),
} as const satisfies Record<string, ReasonInfo>;

export type Reason = keyof typeof REASONS;

/** What went wrong, and what to do about it. */
export interface Diagnosis {
  reason: Reason;
  message: string;
  remedy: string;
  /** The cloud's own words. */
  fault?: string;
  requestId?: string;
}

/** Why something failed, and how to go on. An activity's failure carries one as its only detail. */
export interface Cause extends Omit<Diagnosis, 'remedy'> {
  remedy?: string;
  /** How long a cloud that throttles has asked to be left alone. */
  retryAfterMs?: number;
  /** These two override what the reason says. */
  repeat?: 'call' | 'attempt';
  needsPerson?: boolean;
  /** The same spec would fail in the same way, at the cost of a server. No attempt follows until a person asks for one. */
  doomed?: true;
  /** The server's group has no room for one more, so an outdated member has to go before its replacement is built. */
  groupIsFull?: true;
  /** Only the floating IP failed, and is tried again on the same server. */
  sparesServer?: true;
}

/** The part of a cause that users see. */
export function diagnose({ reason, message, remedy = REASONS[reason].remedy, fault, requestId }: Cause): Diagnosis {
  return { reason, message, remedy, fault, requestId };
}

export function describeCause({ message, fault }: Pick<Cause, 'message' | 'fault'>): string {
  return fault && !message.includes(fault) ? `${message} (${fault})` : message;
}

export function endsAttempt(cause: Cause): boolean {
  return (cause.repeat ?? REASONS[cause.reason].repeat) === 'attempt';
}

export function needsPerson(cause: Cause): boolean {
  return cause.needsPerson ?? REASONS[cause.reason].needsPerson;
}

/**
 * The cause with all that its reason implies. A workflow then decides the same on every release, even on a release that
 * lacks the reason or whose table has changed.
 */
export function withReasonDefaults(cause: Cause): Cause {
  const { remedy } = diagnose(cause);
  return { ...cause, remedy, repeat: endsAttempt(cause) ? 'attempt' : 'call', needsPerson: needsPerson(cause) };
}

/** The type of the Temporal failure that carries a cause. The first release ignores a cause whose type it does not know. */
export function failureTypeOf({ reason }: Cause): string {
  return REASONS[reason].sentAs ?? reason;
}

export function isReason(text: unknown): text is Reason {
  return typeof text === 'string' && Object.hasOwn(REASONS, text);
}

/** A pool replaces a member that stays in such a state, unless too many are in one. */
export function isIllHealth(reason: Reason | undefined): boolean {
  return reason === 'ServerError' || reason === 'NodeUnhealthy';
}
