// What servers, volumes and floating IPs have in common, so that all are listed, deleted and stamped in the same way.
import type { Cloud } from '../../openstack/index.js';
import type { Stamp, StampedResource } from '../../protocol/stamp.js';
import { Failure } from '../support/failures.js';

export interface CloudResourceDriver {
  /** Every resource of this kind with any installation's stamp, from a complete list that began after this call. */
  list(cloud: Cloud): Promise<StampedResource[]>;
  /** Returns undefined only if the resource is certainly gone. A 404 proves that only while `list` works too. */
  read(cloud: Cloud, id: string): Promise<ResourceState | undefined>;
  /** Sends the delete. The caller has just read `state`, and has checked the stamp in it. */
  delete(cloud: Cloud, id: string, state: ResourceState): Promise<Deletion>;
  /** Replaces the resource's stamp, or removes it if `stamp` is undefined. */
  stamp(cloud: Cloud, id: string, stamp: Stamp | undefined): Promise<void>;
}

export interface ResourceState {
  status: string;
  /** Absent if the resource has no stamp. */
  stamped?: StampedResource;
  locked?: boolean;
  taskState?: string;
  fault?: string;
  /** The servers that a volume is attached to. */
  attachedTo?: string[];
}

/** A delete that is under way. */
export interface Deletion {
  isGone: () => Promise<boolean>;
  /** How long to wait between calls of `isGone`. */
  pauseMs: number;
}

export function describeState({ status, taskState }: Pick<ResourceState, 'status' | 'taskState'>): string {
  return taskState ? `${status}, ${taskState}` : status;
}

/** Waiting longer would be of no use, so the workflow shows this and sends the delete again after a backoff. */
export function ineffectiveDelete(message: string, fault?: string): Failure {
  const remedy =
    "Muster sends it again. If this lasts, ask the cloud's operator, or leave it behind with muster delete --keep.";
  return new Failure('DeleteStuck', message, { remedy, fault });
}
