/** A real Kubernetes control plane on loopback: etcd, the API server, and the controller of disruption budgets. */
import { execFile } from 'node:child_process';
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Agent, request } from 'undici';
import { parseAllDocuments, stringify } from 'yaml';
import { freePort } from '../../common/ports.js';
import { eventually } from '../support/eventually.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import { ROOT, startProcess } from '../support/muster-process.js';
import { tempFolder } from '../support/temp-folder.js';

export type TestCluster = Awaited<ReturnType<typeof startCluster>>;

const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const COLLECTIONS = {
  ServiceAccount: '/api/v1/namespaces/kube-system/serviceaccounts',
  ClusterRole: `${RBAC}/clusterroles`,
  ClusterRoleBinding: `${RBAC}/clusterrolebindings`,
  Role: `${RBAC}/namespaces/kube-system/roles`,
  RoleBinding: `${RBAC}/namespaces/kube-system/rolebindings`,
  Secret: '/api/v1/namespaces/kube-system/secrets',
};

export async function startCluster() {
  const cwd = await tempFolder();
  const [port, etcdPort, peerPort] = [await freePort(), await freePort(), await freePort()];
  const [url, etcd, peer] = [
    `https://127.0.0.1:${port}`,
    `http://127.0.0.1:${etcdPort}`,
    `http://127.0.0.1:${peerPort}`,
  ];
  const tokens = { admin: randomBytes(16).toString('hex'), nobody: randomBytes(16).toString('hex') };

  const certificate = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=lab';
  const files = '-addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt';
  await promisify(execFile)('openssl', `${certificate} ${files}`.split(' '), { cwd });
  const ca = await readFile(join(cwd, 'tls.crt'));
  const kubeconfig = (token: string, server = url) =>
    stringify({
      'current-context': 'lab',
      clusters: [{ name: 'lab', cluster: { server, 'certificate-authority-data': ca.toString('base64') } }],
      users: [{ name: 'user', user: { token } }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'user' } }],
    });
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  await writeFile(join(cwd, 'sa.key'), privateKey.export({ type: 'pkcs1', format: 'pem' }));
  await writeFile(
    join(cwd, 'tokens.csv'),
    `${tokens.admin},admin,admin,system:masters\n${tokens.nobody},nobody,nobody\n`,
  );
  await writeFile(join(cwd, 'kubeconfig'), kubeconfig(tokens.admin));

  function run(command: string, flags: string) {
    const { output } = startProcess(command, flags.split(/\s+/), { cwd, env: { PATH: process.env.PATH } });
    closeAfterTest({ close: async () => undefined, report: async () => `${command}: ${output.stderr.slice(-600)}` });
  }
  run(
    'etcd',
    `--data-dir etcd --listen-client-urls ${etcd} --advertise-client-urls ${etcd} --listen-peer-urls ${peer}
     --initial-advertise-peer-urls ${peer} --initial-cluster default=${peer}`,
  );
  run(
    'kube-apiserver',
    `--etcd-servers ${etcd} --bind-address 127.0.0.1 --secure-port ${port} --advertise-address 127.0.0.1
     --endpoint-reconciler-type none --service-cluster-ip-range 127.96.0.0/24 --tls-cert-file tls.crt
     --tls-private-key-file tls.key --token-auth-file tokens.csv --authorization-mode Node,RBAC
     --enable-bootstrap-token-auth --disable-admission-plugins ServiceAccount --service-account-issuer ${url}
     --service-account-key-file sa.key --service-account-signing-key-file sa.key`,
  );

  const dispatcher = closeAfterTest(new Agent({ connect: { ca } }));
  /** Throws unless the status is 2xx or one of `allow`. Gives undefined for the latter. */
  async function api(
    method: string,
    path: string,
    body?: object,
    { token = tokens.admin, allow = [] as number[] } = {},
  ) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { authorization: `Bearer ${token}`, 'content-type': type };
    const response = await request(url + path, { method, headers, body: JSON.stringify(body), dispatcher });
    const text = await response.body.text();
    if (allow.includes(response.statusCode)) return undefined;
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${response.statusCode} ${text}`);
    return JSON.parse(text);
  }
  for (const path of [
    '/api/v1/namespaces/default',
    '/api/v1/namespaces/kube-system',
    `${RBAC}/clusterroles/system:basic-user`,
  ]) {
    await eventually(() => api('GET', path));
  }
  // Not the node lifecycle controller: with no kubelet to renew leases, it would mark every Node as not Ready.
  run(
    'kube-controller-manager',
    `--kubeconfig kubeconfig --secure-port 0 --leader-elect=false --service-account-private-key-file sa.key
     --controllers disruption-controller,serviceaccount-token-controller`,
  );

  // Muster gets the rights that the manual gives it, and no others.
  const manifest = await readFile(join(ROOT, 'examples', 'kubernetes', 'rbac.yaml'), 'utf8');
  for (const object of parseAllDocuments(manifest).map((document) => document.toJS())) {
    await api('POST', COLLECTIONS[object.kind], object);
  }
  const issued = await eventually(async () => (await api('GET', `${COLLECTIONS.Secret}/muster`)).data?.token);
  const musterToken = Buffer.from(issued, 'base64').toString();

  const list = async (path: string) => (await api('GET', path)).items;
  return {
    api,
    kubeconfig,
    tokens: { ...tokens, muster: musterToken },
    nodes: () => list('/api/v1/nodes'),
    pods: () => list('/api/v1/pods'),
    bootstrapTokens: () => list(`${COLLECTIONS.Secret}?fieldSelector=type%3Dbootstrap.kubernetes.io/token`),
  };
}
