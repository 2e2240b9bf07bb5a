// What a server's workflow remembers. It is carried from run to run, under the keys at the end of this file.
import type { PartKind } from '../../model/parts.js';
import type { Cause } from '../../model/reasons.js';
import type { ServerSpec } from '../../model/spec.js';
import type { Address, Drift } from '../../model/status.js';
import type { LeaveReason, ResourceKind } from '../../model/template.js';
import type { Nudge } from '../../protocol/audit.js';
import type { SettingNames } from '../../protocol/in-place.js';
import type { LeaseId } from '../../protocol/lease.js';
import type { MemberReport, Membership } from '../../protocol/membership.js';
import type { Registered } from '../../protocol/memo.js';
import type { MatchedPart, PartId, UnusedPart } from '../../protocol/parts.js';
import type { Choice, ResolvedTemplate } from '../../protocol/resolved-template.js';
import type { AddressLoss } from '../../protocol/sighting.js';
import type { Owner, Stamp } from '../../protocol/stamp.js';
import type { StoredKeys } from '../../protocol/stored-keys.js';
import type { ResourceContext } from '../runtime/resource.js';
import type { AvoidedChoices } from './choices.js';

export type ServerContext = ResourceContext<ServerSpec, ServerData>;

export interface ServerData {
  /** Set if the server is a member of a pool. */
  member?: Membership;
  /** The lease that holds this member. */
  holder?: LeaseId;
  /** The ticket of the last change of holder that the pool sent. */
  holderTicket?: string;
  /** Discovery is done: a complete list of the cloud has shown what was already there. */
  discovered: boolean;
  attempt?: Attempt;
  avoided: AvoidedChoices;
  /** What is wrong with a protected server. */
  unhealthy?: { cause: Cause; sinceMs: number; replaceable: boolean };
  /** The audit or a person wants the server read again. With `rebuild`, a server that is gone is built again. */
  nudge?: Nudge & { rebuild?: boolean };
  /** The nudge came while the workflow was not monitoring its server, and might not be for a long time. */
  nudgeIsUrgent?: boolean;
  /** Why the pool has told this member to go. Absent once anyone else has asked for that too. */
  dismissedFor?: LeaveReason;
  parts?: PartsRecord;
  /** No create that this history knows of has made a part after this time. */
  partsMadeByMs?: number;
  warnings?: string[];
  /** The spec's registries or settings have changed, and the server has yet to follow. */
  isChangingInPlace?: true;
  /** For a member that has to leave a registry during that change. */
  turn?: 'wanted' | 'taken';
  /** What a person has asked of this member, for its pool. */
  request?: MemberReport['request'];
  /** Why a member's one attempt failed. */
  failure?: Cause;
  /** The audit has seen a server of this name, from an attempt that this history does not know. */
  newerServerSeen?: boolean;
  /** When this workflow found such a server, and set out to pick it up. */
  foundNewerAtMs?: number;
  /** The spec came with `--replace`, which was then withdrawn. Kept until discovery ends, or the next apply. */
  replaceWasWithdrawn?: true;
  /** The pool told this member to go before it heard of that newer server. The member ends, and leaves the server. */
  sparesNewerServer?: boolean;
  /** The request for the end said when it was sent. One that did not may have waited in a backup. */
  endingHasTime?: true;
  /** A server that is newer than the history and older than the delete. It goes once the history's own attempt is undone. */
  newerServerToDelete?: string;
  /** Servers of other attempts, beside this workflow's own server. Only a person can say which is to stay. */
  namesakes?: { id: string; attempt: string }[];
}

/** The parts of the server's name. They outlast every attempt. */
export interface PartsRecord {
  /** The stable parts that the name is known to have. */
  known: PartId[];
  /** From the last survey, and absent before the first. */
  matched?: MatchedPart[];
  unused?: UnusedPart[];
  /** The zone that the data volumes keep the server in. */
  homeZone?: string;
  /** The names of the volumes whose stamp may say `onDelete: delete`. */
  deletable?: string[];
  /** A scale-down has left the parts, as one was made after this time. */
  sparedAfterMs?: number;
  lostCreate?: { kind: PartKind; lostCreateUntilMs?: number };
  deleting?: { id: string; sinceMs: number };
}

/** One try at building the server. */
export interface Attempt {
  id: string;
  /** The fingerprint of the template that the attempt builds. */
  template: string;
  resolved?: ResolvedTemplate;
  choice?: Choice;
  /** The `doneAs` of each finished step. */
  finishedSteps: string[];
  created: Partial<Record<ResourceKind, CreateRecord>>;
  registrations: RegistrationRecord[];
  /** The registries that are to be called once the server is gone. */
  cleanUps?: CleanUp[];
  /** For those calls. */
  deletedServerId?: string;
  /** A registry has put off the server's removal. Nothing has been deleted yet, so the removal can be called off. */
  draining?: true;
  /** `template` has changed in place, and the server's stamp still has the former one. */
  needsRestamp?: true;
  /** What earlier specs asked for, in the settings that the server has yet to change. */
  formerSettings?: SettingNames;
  /** What the parts were last checked and stamped for. */
  partsClaimedFor?: string;
  /** The server was not built by Muster. */
  imported?: true;
  /** As Nova last showed them. */
  zone?: string;
  flavor?: string;
  addresses?: Address[];
  /** How many times the addresses have changed since the server was built. */
  addressChanges?: number;
  /** With `addresses`, the last sighting of the server. */
  digest?: string;
  /** Set while the server lacks its floating IP: what became of it, and its id. */
  lostAddress?: { loss: AddressLoss; id?: string };
  drift?: Drift[];
  /** The image that the server was built from. */
  imageId?: string;
  /** At the last `--replace`, the name of the image stood for another. */
  hasOldImage?: boolean;
  nodeUuid?: string;
  /** For a server that was picked up: when it was created, by the cloud's clock. */
  foundCreatedAtMs?: number;
  /** The deadline of the readiness check. */
  readinessDeadlineMs?: number;
  /** The server has been Ready, or was picked up or adopted. A failure no longer rolls it back. */
  protected?: boolean;
  needsRollback?: boolean;
  /** `muster replace`. */
  isToBeReplaced?: true;
  /** The server has failed after it had booted, and its console is yet to be read. */
  needsConsoleRead?: true;
  /** While `policy.keepFailed` puts the rollback off: when the server failed. */
  keptSinceMs?: number;
}

/** A server, volume or floating IP. The record is made before the create is sent, so the undo is never forgotten. */
export interface CreateRecord {
  id?: string;
  createdAtMs?: number;
  /** When the create was accepted, by the cloud's clock. */
  cloudTimeMs?: number;
  /** The create's answer was lost. Only a list that begins after this time can show that the create made nothing. */
  lostCreateUntilMs?: number;
  /** A lost create never showed and was given up, so a twin may still appear. */
  mayHaveTwin?: boolean;
  deletingSinceMs?: number;
}

export interface RegistrationRecord extends Registered {
  done: boolean;
  /** The registry can say how the server is. */
  hasHealth?: true;
  /** When the registry first answered "not yet" to `register`. */
  waitingSinceMs?: number;
  drainUntilMs?: number;
  /** When the registry last answered "not yet" to `deregister`. */
  answeredAtMs?: number;
}

export interface CleanUp extends Registered {
  /** The registry may have prepared values for the attempt. */
  prepared?: true;
  untilMs?: number;
}

export function ownerOf(server: ServerContext): Owner {
  return { installation: server.pin.installation, pool: server.data.member?.pool, server: server.spec.name };
}

export function stampOf(server: ServerContext, attempt: Attempt): Stamp {
  const id = attempt.imported && attempt.created.server?.id;
  return { ...ownerOf(server), attempt: attempt.id, template: attempt.template, id };
}

/** No server has been created, and no create of a server has been lost. */
export function hasNoServer({ attempt }: ServerData): boolean {
  return attempt?.created.server?.id === undefined && attempt?.created.server?.lostCreateUntilMs === undefined;
}

export const SERVER_STORED_KEYS: StoredKeys<ServerData> = {
  discovered: 'surveyed',
  unhealthy: 'health',
  newerServerSeen: 'newerSeen',
  sparesNewerServer: 'spared',
  isChangingInPlace: 'registriesAreChanging',
  attempt: {
    keys: {
      resolved: 'plan',
      finishedSteps: 'done',
      created: { as: 'made', each: { lostCreateUntilMs: 'doubtUntilMs', mayHaveTwin: 'lost' } },
      registrations: 'registered',
      readinessDeadlineMs: 'reachableByMs',
      needsRollback: 'over',
    },
  },
};
