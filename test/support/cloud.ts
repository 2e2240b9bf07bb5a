/**
 * A cloud for one test: a project of its own, behind a fault proxy, on a fresh simulator or, with
 * `MUSTER_TEST_CLOUD=lab`, in the running lab. Point the worker's `OS_CLIENT_CONFIG_FILE` at `cloudsFile`.
 * Reads are in cloud-contents.ts, and changes in cloud-arrangement.ts.
 */
import { mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parse, stringify } from 'yaml';
import type { SimulatorOptions } from '../../simulator/index.js';
import { type Accounts, cloudEntries, type CloudEntry, createAccounts } from './cloud-accounts.js';
import { CloudArrangement, type Quota } from './cloud-arrangement.js';
import { sweep } from './cloud-sweep.js';
import { labTarget, simulatorTarget, type Stoppable, type Target } from './cloud-target.js';
import { type FaultProxy, startFaultProxy } from './fault-proxy.js';
import { onLab } from './on-lab.js';

export { IMAGE_ID, type Quota } from './cloud-arrangement.js';
export type { IronicNode, Server } from './cloud-contents.js';
export { onLab };

export interface TestCloudOptions {
  /** Nova's limits are ample unless given. The others default to 500 ports, 50 floating IPs and 10 volumes. */
  quota?: Quota;
  /** Ignored on the lab. */
  simulator?: SimulatorOptions;
  /** `false` keeps request bodies out of the proxy's log, for large runs. */
  keepBodies?: boolean;
  /** Overrides `MUSTER_TEST_CLOUD`. */
  target?: 'lab' | 'simulator';
}

type Clouds = ReturnType<typeof cloudEntries> & Record<string, CloudEntry>;

const AMPLE: Quota = { instances: 10_000, cores: 40_000, ramMb: 40_000 * 1024 };
/** Long enough to be seen in BUILD, short enough for many tests. */
const BOOT_MS = 200;

export async function startTestCloud(options: TestCloudOptions = {}) {
  const useLab = options.target ? options.target === 'lab' : onLab;
  const target = await (useLab ? labTarget() : simulatorTarget({ bootMs: BOOT_MS, ...options.simulator }));
  let cloud: TestCloud | undefined;
  try {
    const accounts = await createAccounts(target);
    const cloudsFile = join(await mkdtemp(join(tmpdir(), 'muster-cloud-')), 'clouds.yaml');
    const proxy = await startFaultProxy({ authUrl: target.authUrl, keepBodies: options.keepBodies });
    cloud = new TestCloud(target, accounts, proxy, cloudsFile);
    await writeClouds(cloudsFile, cloudEntries(accounts, proxy.authUrl));
    await cloud.setQuota({ ...AMPLE, ...options.quota });
    return cloud;
  } catch (error) {
    await (cloud ?? target.simulator)?.close(); // an open port would keep the test run from ending
    throw error;
  }
}

export class TestCloud extends CloudArrangement {
  private readonly stopped = new Set<Stoppable>();

  constructor(
    target: Target,
    accounts: Accounts,
    readonly proxy: FaultProxy,
    /** Has the entries `test`, `test-appcred`, `admin` and `other`, all through the proxy. */
    readonly cloudsFile: string,
  ) {
    super(target, accounts);
  }

  /** `undefined` on the lab. */
  get simulator() {
    return this.target.simulator;
  }

  /** Every password, token and `adminPass` so far: none may show in a history, a status or a log. */
  secrets() {
    const { users, applicationCredential } = this.accounts;
    const passwords = Object.values(users).map(({ session }) => session.account.password);
    return [...passwords, applicationCredential.secret, ...this.proxy.tokens, ...this.proxy.adminPasses];
  }

  /** `edit` changes the entries in place. Gives a function that puts the former ones back. */
  async editClouds(edit: (clouds: Clouds) => unknown) {
    const before: Clouds = parse(await readFile(this.cloudsFile, 'utf8')).clouds;
    const clouds = structuredClone(before);
    edit(clouds);
    await writeClouds(this.cloudsFile, clouds);
    return () => writeClouds(this.cloudsFile, before);
  }

  /** Adds the entry `system`. Only a login with system scope may read Ironic's drivers. */
  addSystemCloud() {
    const { username, password } = this.target.root.account;
    const auth = { auth_url: this.proxy.authUrl, username, password, user_domain_name: 'Default', system_scope: 'all' };
    return this.editClouds((clouds) => (clouds.system = { ...clouds.admin, auth }));
  }

  /** On the lab this is a crash, and everyone who uses the lab feels it. */
  async stopService(service: Stoppable) {
    await this.target.stop(service);
    this.stopped.add(service);
  }

  async startService(service: Stoppable) {
    await this.target.start(service);
    this.stopped.delete(service);
  }

  async wipeIronic() {
    await this.target.wipeIronic();
  }

  /** As if the load balancer had checked its members. It contacts none of them. */
  async reportMembers(...args: Parameters<Target['reportMembers']>) {
    await this.target.reportMembers(...args);
  }

  async close() {
    await this.proxy.close();
    await rm(dirname(this.cloudsFile), { recursive: true, force: true });
    if (this.simulator) return this.simulator.close();
    for (const service of this.stopped) await this.startService(service);
    for (const zone of this.zonesOut) await this.setZone(zone, 'up');
    const { other } = this.accounts.users;
    const otherWasUsed = other.session.hasLoggedIn || this.proxy.projectIds.has(other.projectId);
    await sweep(this, otherWasUsed ? ['test', 'other'] : ['test']);
  }
}

/** In one step, as a worker may read the file at any time. */
async function writeClouds(file: string, clouds: Record<string, CloudEntry>) {
  await writeFile(`${file}.new`, stringify({ clouds }, { aliasDuplicateObjects: false }), { mode: 0o600 });
  await rename(`${file}.new`, file);
}
