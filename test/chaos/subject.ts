import { MusterError, type Muster } from '../../client/index.js';
import type { Spec } from '../../model/spec.js';
import type { Leftover, Status } from '../../model/status.js';
import type { Server, TestCloud } from '../support/cloud.js';
import { Allowance } from './allowance.js';
import { Belongings } from './belongings.js';
import { bears, dataVolumesOf, type Role } from './cast.js';
import type { Checker } from './checker.js';
import type { Story } from './story.js';
import { idOf, type Item } from './strangers.js';
import { Tenure } from './tenure.js';
import { PATIENCE_MS } from './timing.js';

/** Its workflow was terminated, or its record is gone. */
const isLost = (error: unknown) => error instanceof MusterError && ['Terminated', 'NotFound'].includes(error.code);

const needsReplace = (error: unknown) => error instanceof MusterError && error.message.includes('Apply with --replace');

/** What the users change, of a server or a template. */
export function settingsOf({ metadata, tags }: { metadata?: unknown; tags?: unknown }) {
  const { revision = 'r0', note = 'none' } = (metadata ?? {}) as Record<string, string | undefined>;
  return `${revision}, note ${note}, tags [${tags ?? ''}]`;
}

/** One resource, and all that was asked of it. Each request is repeated until Muster has accepted it. */
export class Subject {
  readonly ref: string;
  readonly contested: boolean;
  readonly allowance = new Allowance();
  readonly tenure = new Tenure();
  /** Only for a pool whose names have parts. */
  readonly belongings?: Belongings;
  spec: Spec;
  wanted = false;
  paused = false;
  /** From a delete until it is applied afresh. */
  deleteAsked = false;
  /** Its workflow, or a member's, has been terminated or deleted at some time. */
  hasLostWorkflow = false;
  /** A spec was sent without a lasting `--replace` to a history that may not have had its revision. */
  mayReviseInPlace = false;
  /** What it listed as kept when it was last seen Ready or Deleted. */
  listedAsKept: Leftover[] = [];
  /** From when it is seen Ready until the next request. */
  private settled = false;
  /** From a new template until it is Ready with it. */
  private rolling = false;
  /** From a change in place until the next rollout or delete. */
  private adjusted = false;
  /** From a change in place until every server is seen with it. */
  private adjusting = false;
  private mostReplicas = 0;
  /** Muster's history of it was put back this often, and it was told again this often what is wanted. */
  private rewinds = 0;
  private caughtUpWith = 0;
  private specsSent = 0;

  constructor(
    { spec, contested = false }: Role,
    private readonly muster: Muster,
    private readonly checker: Checker,
    private readonly story: Story,
  ) {
    this.spec = spec;
    this.contested = contested;
    this.ref = `${spec.kind.toLowerCase()}/${spec.name}`;
    if (dataVolumesOf(spec).length > 0) this.belongings = new Belongings(spec, this.ref);
  }

  /** How many servers it should have in the end. */
  get replicas() {
    if (!this.wanted || this.contested || this.spec.kind === 'Host') return 0;
    return this.spec.kind === 'Pool' ? this.spec.replicas : 1;
  }

  /** A pool that lost its history keeps the volumes of the names that it finds too many, and says so. See docs/stateful.md. */
  keptInDoubt(volume: Item) {
    const listed = this.listedAsKept.find(({ id }) => id === idOf(volume));
    const hasForgotten = this.hasLostWorkflow || this.rewinds > 0;
    return hasForgotten && listed?.note?.startsWith('Kept, as ') ? listed : undefined;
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
    else this.spec = { ...spec, server: { ...spec.server, metadata: { ...spec.server.metadata, revision } } };
    this.rolling = spec.kind !== 'Host';
    this.adjusted = this.adjusting = false;
    this.tenure.end();
    await this.ask(this.rolling ? 'roll out' : 'change', () => this.sendSpec(), revision);
  }

  /** New metadata and tags without `--replace`, which must cost no server. During a rollout it is one more revision. */
  async adjust(note: string) {
    const { spec } = this;
    if (spec.kind === 'Host' || this.rolling) return this.revise(note);
    this.spec = { ...spec, server: { ...spec.server, metadata: { ...spec.server.metadata, note }, tags: [note] } };
    this.adjusted = this.adjusting = true;
    await this.ask('change in place', () => this.sendSpec(), note);
  }

  /** Behind Muster's back, for the pool to heal. One at a time, as a pool with more in ERROR rightly heals none. */
  async harm(cloud: TestCloud, how: 'delete' | 'break', choice: number) {
    const own = ((await this.checker.look('servers')) as Server[]).filter(({ name }) => bears(this.spec, name));
    if (own.some(({ status }) => status === 'ERROR')) return;
    const running = own.filter((server) => server.status === 'ACTIVE' && !server['OS-EXT-STS:task_state']);
    if (running.length === 0) return;
    const { id, name } = running[choice % running.length];
    this.settled = false;
    this.tenure.end([id]);
    this.story.count('actions', `${how} a server`);
    this.story.note(`${how} the server of ${name} (${id})`, this.ref);
    await (how === 'delete' ? cloud.deleteServer(id) : cloud.setServerState(id, 'error')).catch(async (error) => {
      // Muster may have deleted it first.
      if ((await cloud.servers()).some((server) => server.id === id)) throw error;
    });
  }

  async scale(replicas: number) {
    if (this.spec.kind !== 'Pool') throw new Error(`${this.ref} cannot be scaled`);
    this.tenure.letGo(this.spec.replicas - replicas);
    this.belongings?.letGo(this.spec.replicas - replicas);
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
    this.tenure.end();
    this.belongings?.letGo();
    let acceptedAfter: number | undefined;
    await this.ask('delete', async () => {
      // A history that is put back forgets a delete, and a spec that is sent after one makes the resource anew.
      const setbacks = this.rewinds + this.specsSent;
      if (acceptedAfter !== setbacks) await this.muster.delete(this.ref);
      acceptedAfter = setbacks;
      this.allowance.lower(0);
      const status = await this.muster.get(this.ref).catch((error: unknown) => {
        if (isLost(error)) acceptedAfter = undefined;
        throw error;
      });
      if (status.phase !== 'Deleted') throw new Error(`${this.ref} is not deleted: ${JSON.stringify(status)}`);
      this.listedAsKept = status.kept ?? [];
    });
    this.story.note('deleted', this.ref);
    this.wanted = this.paused = this.rolling = this.adjusted = this.adjusting = false;
    this.belongings?.settle([]);
    await this.checker.look(this.spec.kind === 'Host' ? 'nodes' : 'servers');
    this.allowance.tighten();
  }

  /** Throws unless Muster says that it has got as far as it should. */
  async confirm() {
    const status = await this.reviving(() => this.muster.get(this.ref));
    const { specsSent } = this;
    if (this.rewinds > 0 || (this.adjusting && this.hasLostWorkflow)) await this.followRemedy(status);
    if (this.specsSent > specsSent) throw new Error(`${this.ref} was applied again after: ${JSON.stringify(status)}`);
    if (!this.hasArrived(status)) throw new Error(`${this.ref} has not converged: ${JSON.stringify(status)}`);
    if (this.contested) return;
    this.story.note('seen Ready', this.ref);
    this.listedAsKept = status.kept ?? [];
    this.settled = true;
    this.rolling = false;
    const { rewinds } = this;
    const found = await this.checker.look(this.spec.kind === 'Host' ? 'nodes' : 'servers');
    const own = found.filter(({ name }) => bears(this.spec, name));
    // After a rewind, Muster says Ready until its audit has looked.
    if (rewinds !== this.rewinds || (rewinds > 0 && !this.isAsAsked(own))) return;
    this.allowance.lower(this.replicas);
    this.allowance.tighten();
    if (this.spec.kind === 'Host' || !this.isAsAsked(own)) return;
    this.adjusting = false;
    this.tenure.grant(own.map(idOf));
    this.belongings?.settle(own.map(({ name }) => name));
  }

  /** Call it at the moment that Muster's history will be put back to. Gives what to call before it is. */
  bookmark() {
    const { ids, ceiling } = this.allowance;
    const { settled } = this;
    return () => {
      // What was under way then goes on, and may rightly remove the servers that it knew.
      if (!settled) this.tenure.end(ids);
      this.rewind(ceiling);
    };
  }

  /** Until it hears otherwise, Muster may build as many as the older history wanted. */
  rewind(wantedThen = this.allowance.peak) {
    this.rewinds++;
    this.wanted = true;
    this.belongings?.rewind(Math.min(wantedThen, this.mostReplicas) - this.replicas);
    const { allowance } = this;
    allowance.raise(this.spec.kind === 'Pool' ? allowance.ceiling + wantedThen : this.replicas);
  }

  /** As the manual says to after a restore or a reset. A change in place is repeated as it was made, if Muster lets it. */
  private async catchUp(replace = !this.adjusted) {
    const { rewinds } = this;
    this.story.note('apply again, as its history was put back', this.ref);
    if (replace) this.consentToReplace();
    // A pool withdraws this `--replace` if it then finds a newer member, as docs/recovery.md says.
    this.mayReviseInPlace ||= !this.rolling || this.spec.kind === 'Pool';
    await this.sendSpec();
    await this.muster[this.paused ? 'pause' : 'resume'](this.ref);
    this.caughtUpWith = rewinds;
  }

  private consentToReplace() {
    this.rolling = this.spec.kind !== 'Host';
    if (!this.adjusting) return;
    // With `--replace`, a server that lacks the change is built anew.
    this.story.count('actions', 'replace for a forgotten change');
    this.tenure.end();
  }

  private async followRemedy({ phase, problem, replicas, provisionState }: Status) {
    // A pool withdraws a `--replace` that came before it found a newer member, and then shows its members as outdated.
    const stoppedRolling = phase === 'Ready' && Boolean(replicas?.outdated);
    // A host that was deleted and enrolled again since the backup runs nothing, so its `--replace` erases nothing.
    if (problem?.reason === 'ReplaceRequired' && provisionState === 'available') {
      this.story.note('apply with --replace, as its node is no longer deployed', this.ref);
      await this.muster.apply(this.spec, { replace: true });
    } else if (stoppedRolling || problem?.reason === 'ReplaceRequired') await this.catchUp(true);
    else if (problem?.reason === 'HistoryOutdated') await this.catchUp();
    // It was deleted later than the history ends.
    else if (problem?.reason === 'ServerGone' && this.spec.kind === 'Server') await this.muster.retry(this.ref);
  }

  private isAsAsked(own: Item[]) {
    const { spec } = this;
    if (spec.kind === 'Host') return true;
    const isCurrent = (server: Item) => server.status === 'ACTIVE' && settingsOf(server) === settingsOf(spec.server);
    return own.length === this.replicas && own.every(isCurrent);
  }

  private hasArrived({ phase, paused, problem }: Status) {
    if (this.contested) return phase === 'Blocked' && problem?.reason === 'ForeignOwner';
    return phase === 'Ready' && !paused && !problem;
  }

  private async sendSpec() {
    this.specsSent++;
    try {
      await this.allowing(() => this.muster.apply(this.spec, { replace: this.rolling }));
    } catch (error) {
      const hasForgotten = this.adjusted && (this.rewinds > 0 || this.hasLostWorkflow);
      // For the next try.
      if (hasForgotten && needsReplace(error)) this.consentToReplace();
      throw error;
    }
  }

  private async allowing(request: () => Promise<unknown>) {
    // A member with parts is replaced in its own slot.
    const surge = this.rolling && this.spec.kind === 'Pool' && !this.belongings ? (this.spec.policy?.maxSurge ?? 1) : 0;
    this.mostReplicas = Math.max(this.mostReplicas, this.replicas);
    this.allowance.raise(this.replicas + surge);
    await request();
    this.allowance.lower(this.replicas + surge);
  }

  private async ask(action: string, request: () => Promise<unknown>, detail = '') {
    this.settled = false;
    this.story.count('actions', action);
    this.story.note(`${action} ${detail}`, this.ref);
    await this.story.insist('convergence', PATIENCE_MS, () => this.reviving(request), this.ref);
  }

  private async reviving<T>(request: () => Promise<T>) {
    if (this.caughtUpWith < this.rewinds) await this.catchUp();
    const answer = await this.applyingIfLost(request);
    if (this.caughtUpWith < this.rewinds) throw new Error('The answer may be from a history that was put back');
    return answer;
  }

  /** Does as the error says. */
  private async applyingIfLost<T>(request: () => Promise<T>) {
    try {
      return await request();
    } catch (error) {
      if (!isLost(error)) throw error;
      this.story.note('apply again, as its workflow is lost', this.ref);
      await this.sendSpec();
      return request();
    }
  }
}
