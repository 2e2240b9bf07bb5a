import type { Client } from '@temporalio/client';
import type { Amounts, Usage } from '../model/quota.js';
import { Clouds, type Cloud, type RequestEvent } from '../openstack/index.js';
import type { Pin } from '../protocol/pin.js';
import type { LifecycleRegistry } from './registries/registry.js';
import { Failure } from './support/failures.js';
import { Secrets } from './support/secrets.js';

export interface ActivityOptions {
  client: Client;
  installation: string;
  env: NodeJS.ProcessEnv;
  secretsDir?: string;
  auditIntervalMs: number;
  maxHosts: number;
  maxCreates: number;
  /** How many activities of servers and hosts the worker runs at once. */
  activitySlots: number;
  registries?: Record<string, LifecycleRegistry>;
  onRequest?: (event: RequestEvent) => void;
  onQuota?: (scope: string, cloud: string, usage: Usage, reserved: Amounts) => void;
  /** Called with the scopes that have an open workflow. */
  onScopesInUse?: (scopes: string[]) => void;
  onWarning?: (text: string) => void;
}

/** What a worker's activities share. */
export class ActivityContext {
  readonly client: Client;
  readonly secrets: Secrets;
  private readonly clouds: Clouds;
  private readonly opened = new Map<string, Cloud>();
  /** Emptied at each turn of the event loop. */
  private readonly opening = new Map<string, Promise<Cloud>>();

  constructor(readonly options: ActivityOptions) {
    const { client, env, secretsDir, onRequest, onWarning } = options;
    this.client = client;
    this.clouds = new Clouds({ env, onRequest, onWarning });
    this.secrets = new Secrets(secretsDir, () => [...this.opened.values()].flatMap((cloud) => cloud.secrets()));
  }

  /** Opens a cloud as its configuration now defines it. For a resource that has a pin, use `open` instead. */
  async openByName(name: string): Promise<Cloud> {
    // A poll's tick wakes all who wait at once, and they share one reading of the configuration.
    const opening = this.opening.get(name) ?? this.clouds.open(name);
    if (this.opening.size === 0) setImmediate(() => this.opening.clear());
    this.opening.set(name, opening);
    const cloud = await opening;
    this.opened.set(name, cloud);
    return cloud;
  }

  cloudNames(): string[] {
    return this.clouds.names();
  }

  /** Refuses credentials that now lead to another project or region, where every resource would seem to be gone. */
  async open(pin: Pick<Pin, 'cloud' | 'projectId' | 'region'>): Promise<Cloud> {
    const cloud = await this.openByName(pin.cloud);
    const now = await cloud.scope();
    if (now.projectId === pin.projectId && now.region === pin.region) return cloud;
    const message = `Cloud ${pin.cloud} now leads to ${describeScope(now)}, but this was made in ${describeScope(pin)}.`;
    throw new Failure('ScopeChanged', message);
  }

  /** The pin for a server or pool that uses this cloud for the first time. */
  async pinProject(name: string): Promise<Pin> {
    const { projectId, region } = await (await this.openByName(name)).scope();
    if (!projectId) {
      const remedy = 'Use a clouds.yaml entry with a project_name or project_id, or an application credential.';
      throw new Failure('CloudNotConfigured', `Servers need a project, and cloud ${name} logs in without one.`, {
        remedy,
      });
    }
    const scope = `project/${projectId}/${region ?? 'default'}`;
    return { cloud: name, installation: this.options.installation, projectId, region, scope };
  }

  async close(): Promise<void> {
    await this.clouds.close();
  }
}

function describeScope({ projectId, region }: Pick<Pin, 'projectId' | 'region'>): string {
  return `${projectId ? `project ${projectId}` : 'no project'}${region ? ` in ${region}` : ''}`;
}
