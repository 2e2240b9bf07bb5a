// From the secret that a spec names to a cluster.
import type * as k8s from '@kubernetes/client-node';
import type { KubernetesRegistration } from '../../../model/spec.js';
import type { ActivityContext } from '../../context.js';
import { Failure } from '../../support/failures.js';
import { memoize } from '../../support/memoize.js';
import { Cluster } from './cluster.js';

/** By the name of the secret. */
const clustersOf = memoize<ActivityContext, Map<string, { text: string; cluster: Cluster }>>(() => new Map());

/** Reads the kubeconfig at each use, so that a new one needs no restart. */
export async function openCluster(context: ActivityContext, options: Record<string, unknown>): Promise<Cluster> {
  const { kubeconfig } = options as KubernetesRegistration;
  // The client is large, and most workers never need it.
  const [text, library] = await Promise.all([context.secrets.text(kubeconfig), import('@kubernetes/client-node')]);
  const clusters = clustersOf(context);
  const known = clusters.get(kubeconfig.secret);
  if (known?.text === text) return known.cluster;

  const config = readKubeconfig(library, text, kubeconfig.secret);
  const { token, password, keyData } = config.getCurrentUser() ?? {};
  for (const credential of [token, password, keyData]) if (credential) context.secrets.remember(credential);
  const cluster = new Cluster(library, config, kubeconfig.secret);
  clusters.set(kubeconfig.secret, { text, cluster });
  return cluster;
}

function readKubeconfig(library: typeof k8s, text: string, secret: string): k8s.KubeConfig {
  const unusable = (why: string): Failure =>
    new Failure('RegistrationFailed', `Secret ${secret} is not a usable kubeconfig: ${why}.`, {
      remedy:
        'Put the output of kubectl config view --minify --flatten in that file; it is read again without a restart.',
      repeat: 'call',
      needsPerson: true,
    });
  const config = new library.KubeConfig();
  try {
    config.loadFromString(text);
  } catch (error) {
    // The parser's own message quotes the file.
    const isSyntax = !(error instanceof Error) || error.name === 'YAMLException' || error instanceof TypeError;
    throw unusable(isSyntax ? 'it is not a YAML mapping of clusters, users and contexts' : error.message);
  }
  const server = config.getCurrentCluster()?.server;
  if (!server) throw unusable('it has no current-context that leads to a cluster');
  if (!URL.canParse(server)) throw unusable("its cluster's server is not a URL");
  return config;
}
