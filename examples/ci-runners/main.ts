// A Muster worker that knows Gitea, and the loop that leases a machine for each job. See docs/ci-runners.md.
import { setTimeout as sleep } from 'node:timers/promises';
import { Muster } from 'openstack-muster';
import { startWorker } from 'openstack-muster/worker';
import { Gitea } from './gitea.js';
import { giteaRegistry } from './registry.js';
import { matchLeasesToJobs } from './scale.js';

const POLL_MS = 2000;

const { GITEA_URL, GITEA_SCOPE, GITEA_TOKEN, RUNNER_LABEL = 'muster', POOL = 'ci' } = process.env;
if (!GITEA_URL || !GITEA_SCOPE || !GITEA_TOKEN) {
  console.error('Set GITEA_URL, GITEA_SCOPE (repos/OWNER/REPO or orgs/ORG) and GITEA_TOKEN.');
  process.exit(2);
}
const gitea = new Gitea(GITEA_URL.replace(/\/$/, ''), GITEA_SCOPE, GITEA_TOKEN, RUNNER_LABEL);

const stopping = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());

const worker = await startWorker({ registries: { gitea: giteaRegistry(gitea) } });
const muster = await Muster.connect();
while (!stopping.signal.aborted) {
  // A pass that fails has released nothing on a guess, and the next begins afresh.
  await matchLeasesToJobs(muster, gitea, POOL).catch((error: Error) => console.error(error.message));
  await Promise.race([sleep(POLL_MS), worker.done]);
}
await worker.stop();
await muster.close();
