// What a host's workflow remembers. It is carried from run to run, under the keys at the end of this file.
import type { HostSpec } from '../../model/spec.js';
import type { Hardware } from '../../model/status.js';
import { NODE_MISSING, type Deployment, type NodeChange, type NodeView } from '../../protocol/host.js';
import type { StoredKeys } from '../../protocol/stored-keys.js';
import type { Description, ResourceContext } from '../runtime/resource.js';
import { warningsOf } from './warnings.js';

export type HostContext = ResourceContext<HostSpec, HostData>;

export interface HostData {
  /** Of the node that the host has or last had. A new host's follows from its name. Set by discovery. */
  uuid?: string;
  /** As last read. */
  node?: NodeView;
  deployed?: Deployment;
  /** The files of the host's secrets may have changed since the secrets were last sent to Ironic. */
  staleSecrets?: boolean;
  /** Ironic is working on the node, and the outcome is still to be judged. `action` is absent if another party began the work. */
  ironicWork?: { action?: NodeChange; sinceMs: number };
  /** A deploy has failed, and the node is to be undeployed before the backoff. */
  needsRollback?: boolean;
  /** The host is idle until its node changes, which is for the audit to notice. */
  idle?: boolean;
  nudged?: boolean;
  /** The image fingerprint of the spec behind the last change. The answer to that change may have been lost. */
  sentImage?: string;
  /** The node is newer than the history that is deleting it, and so is left as it is. */
  sparesNewerNode?: boolean;
  /** Neutron may have ports with this host's stamp. */
  hasPorts?: boolean;
  hardware?: Hardware;
}

/** What a host adds to the status and the memo that every resource has. */
export function describeHost({ data, spec }: HostContext): Description {
  const { uuid, node, deployed, idle, hardware } = data;
  const own = node?.stamped ? node : undefined;
  // The rest of an image's URL may be signed. The spec may not have been checked yet.
  const image = typeof spec.image?.url === 'string' ? spec.image.url.split(/[?#]/)[0]?.split('/').at(-1) : undefined;
  const warnings = own ? warningsOf(spec, own) : [];
  const status = {
    ...{ nodeUuid: own?.uuid, provisionState: own?.state, powerState: own?.power, image },
    hardware: own && hardware,
    addresses: own?.state === 'active' ? own.addresses : undefined,
    warnings: warnings.length > 0 ? warnings : undefined,
  };
  if (uuid === undefined) return { status };
  return { status, memo: { node: { uuid, deployed, seen: idle ? (node?.seen ?? NODE_MISSING) : undefined } } };
}

export const HOST_STORED_KEYS: StoredKeys<HostData> = {
  ironicWork: 'awaited',
  needsRollback: 'rollBack',
  idle: 'resting',
  sparesNewerNode: 'spared',
};
