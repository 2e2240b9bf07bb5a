import { MusterError, type Muster } from '../../client/index.js';
import type { Spec } from '../../model/spec.js';
import type { Status } from '../../model/status.js';
import { Allowance } from './allowance.js';
import type { Role } from './cast.js';
import type { Checker } from './checker.js';
import type { Story } from './story.js';
import { PATIENCE_MS } from './timing.js';

const isTerminated = (error: unknown) => error instanceof MusterError && error.code === 'Terminated';

/** One resource, and all that was asked of it. Each request is repeated until Muster has accepted it. */
export class Subject {
  readonly ref: string;
  readonly contested: boolean;
  readonly allowance = new Allowance();
  spec: Spec;
  wanted = false;
  paused = false;
  /** From a delete until it is applied afresh. */
  deleteAsked = false;
  /** From a new template until it is Ready with it. */
  private rolling = false;

  constructor(
    { spec, contested = false }: Role,
    private readonly muster: Muster,
    private readonly checker: Checker,
    private readonly story: Story,
  ) {
    this.spec = spec;
    this.contested = contested;
    this.ref = `${spec.kind.toLowerCase()}/${spec.name}`;
  }

  /** How many servers it should have in the end. */
  get replicas() {
    if (!this.wanted || this.contested || this.spec.kind === 'Host') return 0;
    return this.spec.kind === 'Pool' ? this.spec.replicas : 1;
  }

  async apply() {
    this.wanted = true;
    this.deleteAsked = false;
    await this.ask('apply', () => this.sendSpec());
  }

  /** A new template for a server or pool. A host gets new `driverInfo`, which must leave its disks alone. */
  async revise(revision: string) {
    const { spec } = this;
    if (spec.kind === 'Host') this.spec = { ...spec, driverInfo: { revision } };
    else this.spec = { ...spec, server: { ...spec.server, metadata: { revision } } };
    this.rolling = spec.kind !== 'Host';
    await this.ask(this.rolling ? 'roll out' : 'change', () => this.sendSpec(), revision);
  }

  async scale(replicas: number) {
    if (this.spec.kind !== 'Pool') throw new Error(`${this.ref} cannot be scaled`);
    this.spec = { ...this.spec, replicas };
    await this.ask('scale', () => this.allowing(() => this.muster.scale(this.ref, replicas)), `to ${replicas}`);
  }

  async signal(verb: 'pause' | 'resume' | 'retry') {
    if (verb !== 'retry') this.paused = verb === 'pause';
    await this.ask(verb, () => this.muster[verb](this.ref));
  }

  /** Returns once Muster says that it is gone. */
  async delete() {
    this.deleteAsked = true;
    let accepted = false;
    await this.ask('delete', async () => {
      if (!accepted) await this.muster.delete(this.ref);
      accepted = true;
      this.allowance.lower(0);
      const status = await this.muster.get(this.ref).catch((error: unknown) => {
        accepted = !isTerminated(error);
        throw error;
      });
      if (status.phase !== 'Deleted') throw new Error(`${this.ref} is not deleted: ${JSON.stringify(status)}`);
    });
    this.story.note('deleted', this.ref);
    this.wanted = this.paused = this.rolling = false;
    await this.checker.look(this.spec.kind === 'Host' ? 'nodes' : 'servers');
    this.allowance.tighten();
  }

  /** Throws unless Muster says that it has got as far as it should. */
  async confirm() {
    const status = await this.reviving(() => this.muster.get(this.ref));
    if (!this.hasArrived(status)) throw new Error(`${this.ref} has not converged: ${JSON.stringify(status)}`);
    if (this.contested) return;
    this.story.note('seen Ready', this.ref);
    this.rolling = false;
    this.allowance.lower(this.replicas);
    await this.checker.look(this.spec.kind === 'Host' ? 'nodes' : 'servers');
    this.allowance.tighten();
  }

  private hasArrived({ phase, paused, problem }: Status) {
    if (this.contested) return phase === 'Blocked' && problem?.reason === 'ForeignOwner';
    return phase === 'Ready' && !paused && !problem;
  }

  private sendSpec() {
    return this.allowing(() => this.muster.apply(this.spec, { replace: this.rolling }));
  }

  private async allowing(request: () => Promise<unknown>) {
    const surge = this.rolling && this.spec.kind === 'Pool' ? (this.spec.policy?.maxSurge ?? 1) : 0;
    this.allowance.raise(this.replicas + surge);
    await request();
    this.allowance.lower(this.replicas + surge);
  }

  private async ask(action: string, request: () => Promise<unknown>, detail = '') {
    this.story.count('actions', action);
    this.story.note(`${action} ${detail}`, this.ref);
    await this.story.insist('convergence', PATIENCE_MS, () => this.reviving(request), this.ref);
  }

  /** Does as the error says, and applies a terminated resource again. */
  private async reviving<T>(request: () => Promise<T>) {
    try {
      return await request();
    } catch (error) {
      if (!isTerminated(error)) throw error;
      this.story.note('apply again, as it was terminated', this.ref);
      await this.sendSpec();
      return request();
    }
  }
}
