// An attempt's bootstrap token. Its public id follows from the attempt, so it can be found again with nothing stored.
import { createHash, randomInt } from 'node:crypto';
import type { V1Secret } from '@kubernetes/client-node';
import type { Stamp } from '../../../protocol/stamp.js';
import { activityNow } from '../../support/clock.js';
import { Failure } from '../../support/failures.js';
import { allow, type Cluster } from './cluster.js';

export const TOKEN_NAMESPACE = 'kube-system';
/** kubeadm lets this group join, and has its certificates approved. */
const JOIN_GROUP = 'system:bootstrappers:kubeadm:default-node-token';
const OWNER_ANNOTATION = 'muster/attempt';
const [ID_LENGTH, SECRET_LENGTH] = [6, 16];

/** A second call gives the same token, as a server from a lost create may already have it. */
export async function issueToken(cluster: Cluster, stamp: Stamp, validForMs: number): Promise<string> {
  const { id, name } = identityOf(stamp);
  const existing = await readSecret(cluster, name);
  if (existing && !isOurs(existing, stamp)) {
    const remedy = 'Nothing to do: the next attempt has another id.';
    throw new Failure('RegistrationFailed', `The cluster has another bootstrap token with the id ${id}.`, { remedy });
  }
  const secret = Buffer.from(existing?.data?.['token-secret'] ?? '', 'base64').toString() || randomSecret();
  const body: V1Secret = {
    metadata: {
      name,
      resourceVersion: existing?.metadata?.resourceVersion,
      labels: { 'app.kubernetes.io/managed-by': 'muster' },
      annotations: { [OWNER_ANNOTATION]: ownerOf(stamp) },
    },
    type: 'bootstrap.kubernetes.io/token',
    stringData: {
      description: `Lets server ${stamp.server} join. Muster deletes it.`,
      'token-id': id,
      'token-secret': secret,
      expiration: new Date(activityNow() + validForMs).toISOString(),
      'usage-bootstrap-authentication': 'true',
      'usage-bootstrap-signing': 'true',
      'auth-extra-groups': JOIN_GROUP,
    },
  };
  const request = { namespace: TOKEN_NAMESPACE, name, body };
  await cluster.ask('make a bootstrap token', (options) =>
    existing
      ? cluster.core.replaceNamespacedSecret(request, options)
      : cluster.core.createNamespacedSecret(request, options),
  );
  return `${id}.${secret}`;
}

export async function revokeToken(cluster: Cluster, stamp: Stamp): Promise<void> {
  const { name } = identityOf(stamp);
  const existing = await readSecret(cluster, name);
  if (!existing || !isOurs(existing, stamp)) return;
  const request = { namespace: TOKEN_NAMESPACE, name, body: { preconditions: { uid: existing.metadata?.uid } } };
  await cluster
    .ask('delete a bootstrap token', (options) => cluster.core.deleteNamespacedSecret(request, options))
    .catch(allow(404, 409));
}

function readSecret(cluster: Cluster, name: string): Promise<V1Secret | undefined> {
  return cluster
    .ask('read a bootstrap token', (options) =>
      cluster.core.readNamespacedSecret({ namespace: TOKEN_NAMESPACE, name }, options),
    )
    .catch(allow(404));
}

/** Without the installation, which an adoption changes. An attempt's id is random. */
function ownerOf({ server, attempt }: Stamp): string {
  return `${server}/${attempt}`;
}

function isOurs({ metadata }: V1Secret, stamp: Stamp): boolean {
  return metadata?.annotations?.[OWNER_ANNOTATION] === ownerOf(stamp);
}

function identityOf(stamp: Stamp): { id: string; name: string } {
  const digest = createHash('sha256').update(ownerOf(stamp)).digest().readBigUInt64BE();
  const id = digest.toString(36).padStart(ID_LENGTH, '0').slice(-ID_LENGTH);
  return { id, name: `bootstrap-token-${id}` };
}

function randomSecret(): string {
  return Array.from({ length: SECRET_LENGTH }, () => randomInt(36).toString(36)).join('');
}
