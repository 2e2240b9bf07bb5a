// Asks the cluster whether Muster may do all that a machine's life needs, so that no removal finds a right missing.
import type { V1ResourceAttributes } from '@kubernetes/client-node';
import { Failure } from '../../support/failures.js';
import type { Cluster } from './cluster.js';
import { TOKEN_NAMESPACE } from './token.js';

const NODE_RIGHTS: V1ResourceAttributes[] = [
  ...['get', 'list', 'patch', 'delete'].map((verb) => ({ verb, resource: 'nodes' })),
  { verb: 'list', resource: 'pods' },
  { verb: 'create', resource: 'pods', subresource: 'eviction' },
];
const TOKEN_RIGHTS = ['get', 'create', 'update', 'delete'].map((verb) => ({
  verb,
  resource: 'secrets',
  namespace: TOKEN_NAMESPACE,
}));

export async function requireRights(cluster: Cluster, { makesTokens }: { makesTokens: boolean }): Promise<void> {
  const rights: V1ResourceAttributes[] = [...NODE_RIGHTS, ...(makesTokens ? TOKEN_RIGHTS : [])];
  const reviews = await Promise.all(
    rights.map((resourceAttributes) =>
      cluster.ask("check Muster's rights", (options) =>
        cluster.authorization.createSelfSubjectAccessReview({ body: { spec: { resourceAttributes } } }, options),
      ),
    ),
  );
  const missing = rights.filter((_, index) => !reviews[index]?.status?.allowed).map(describeRight);
  if (missing.length === 0) return;
  const message = `In Kubernetes, the user in secret ${cluster.secret} may not: ${missing.join(', ')}.`;
  throw new Failure('Forbidden', message, { remedy: cluster.rightsRemedy, repeat: 'call' });
}

function describeRight({ verb, resource, subresource, namespace }: V1ResourceAttributes): string {
  return `${verb} ${resource}${subresource ? `/${subresource}` : ''}${namespace ? ` in ${namespace}` : ''}`;
}
