// The few calls to Gitea 1.25 that runners on demand need.
const PAGE_SIZE = 50;
const TIMEOUT_MS = 15_000;

export interface Job {
  id: number;
  labels: string[];
  runner_name?: string;
}

export interface Runner {
  id: number;
  name: string;
  status: 'online' | 'offline';
}

export class Gitea {
  constructor(
    private readonly url: string,
    /** `repos/OWNER/REPO` or `orgs/ORG`. */
    private readonly scope: string,
    private readonly token: string,
    /** What jobs name in `runs-on`. */
    readonly label: string,
  ) {}

  async jobs(status: 'queued' | 'in_progress'): Promise<Job[]> {
    const jobs = await this.list<Job>('jobs', `status=${status}&`);
    return jobs.filter(({ labels }) => labels.length > 0 && labels.every((label) => label === this.label));
  }

  runners(): Promise<Runner[]> {
    return this.list<Runner>('runners');
  }

  /** Registers a runner for one job, and gives its `.runner` file. The registration token never leaves this program. */
  async addRunner(name: string): Promise<string> {
    const { token } = await this.api<{ token: string }>('POST', 'runners/registration-token');
    const request = { name, token, labels: [this.label], ephemeral: true };
    const { runner } = await this.send<{ runner: { id: string; uuid: string; token: string } }>(
      'POST',
      'api/actions/runner.v1.RunnerService/Register',
      { 'content-type': 'application/json' },
      JSON.stringify(request),
    );
    const identity = { id: Number(runner.id), uuid: runner.uuid, name, token: runner.token };
    return JSON.stringify({ ...identity, address: this.url, labels: [`${this.label}:host`], ephemeral: true });
  }

  async removeRunners(name: string): Promise<void> {
    for (const runner of await this.runners())
      if (runner.name === name) await this.api('DELETE', `runners/${runner.id}`);
  }

  private async list<Item>(what: 'jobs' | 'runners', filter = ''): Promise<Item[]> {
    const items: Item[] = [];
    for (let page = 1; ; page++) {
      const path = `${what}?${filter}limit=${PAGE_SIZE}&page=${page}`;
      const answer = await this.api<Record<typeof what, Item[]> & { total_count: number }>('GET', path);
      items.push(...answer[what]);
      if (answer[what].length === 0 || items.length >= answer.total_count) return items;
    }
  }

  private api<Answer>(method: string, path: string): Promise<Answer> {
    return this.send(method, `api/v1/${this.scope}/actions/${path}`, { authorization: `token ${this.token}` });
  }

  private async send<Answer>(
    method: string,
    path: string,
    headers: Record<string, string>,
    body?: string,
  ): Promise<Answer> {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(`${this.url}/${path}`, { method, headers, body, signal }).catch((error: Error) => {
      throw new Error(`Gitea did not answer at ${this.url}: ${error.cause ?? error.message}`);
    });
    // The answer's text is left out, as it may quote a token.
    if (!response.ok) throw new Error(`Gitea answered ${response.status} to ${method} /${path}.`);
    return (response.status === 204 ? undefined : await response.json()) as Answer;
  }
}
