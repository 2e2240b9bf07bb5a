// What must hold at every instant, judged by the cloud's own record and by the requests sent to it.
import pLimit from 'p-limit';
import type { IronicNode, Server, TestCloud } from '../support/cloud.js';
import { eventually } from '../support/eventually.js';
import type { LoggedRequest } from '../support/fault-proxy.js';
import { bears } from './cast.js';
import type { Lettings } from './lettings.js';
import { type Story, Violation } from './story.js';
import { idOf, type Item, type Kind, KINDS, type Strangers } from './strangers.js';
import type { Subject } from './subject.js';
import { LOOK_EVERY_MS } from './timing.js';

const ERASING_VERBS = ['deleted', 'undeploy', 'rebuild', 'clean', 'provide'];

export class Checker {
  readonly subjects: Subject[] = [];
  readings = 0;
  /** The uuid of each host's node, from when it is seen deployed until its delete is asked for. */
  private readonly deployed = new Map<Subject, string>();
  /** By server id: the revision that it was first seen with. */
  private readonly revisions = new Map<string, string | undefined>();
  /** Readings are judged in the order in which they were taken. */
  private readonly inTurn = { servers: pLimit(1), volumes: pLimit(1), floatingIps: pLimit(1), nodes: pLimit(1) };

  constructor(
    private readonly cloud: TestCloud,
    readonly strangers: Strangers,
    private readonly lettings: Lettings,
    private readonly story: Story,
  ) {}

  /** Ends only with the story. */
  async watch() {
    for (;;) {
      await Promise.all(KINDS.map((kind) => this.look(kind)));
      await this.story.sleep(LOOK_EVERY_MS);
    }
  }

  /** Reads and judges one list. Gives what in it is no stranger's. */
  look(kind: Kind) {
    return this.inTurn[kind](async () => {
      const begunAtMs = Date.now();
      const listed = await eventually<Item[]>(() => this.cloud[kind]());
      // Nova can list a server twice as it moves into its cell.
      const all = [...new Map(listed.map((item) => [idOf(item), item])).values()];
      const ours = all.filter((item) => !this.strangers.has(idOf(item)));
      this.readings++;
      this.judge(() => {
        this.strangers.checkList(kind, all);
        for (const { belongings } of this.subjects) {
          if (kind === 'servers') belongings?.checkServers(ours as Server[], begunAtMs);
          if (kind === 'volumes') belongings?.checkVolumes(ours, begunAtMs);
          if (kind === 'floatingIps') belongings?.checkAddresses(ours, begunAtMs);
        }
        if (kind === 'servers') this.checkServers(ours as Server[], begunAtMs);
        if (kind === 'nodes') this.checkHosts(ours as IronicNode[]);
      });
      return ours;
    });
  }

  /** For each write as it arrives, whatever becomes of it. */
  seeWrite(request: LoggedRequest) {
    this.judge(() => {
      this.strangers.checkWrite(request);
      this.lettings.checkWrite(request);
      this.checkErasure(request);
      for (const { belongings } of this.subjects) {
        if (belongings?.checkWrite(request)) this.look('servers').catch((error: unknown) => this.story.fail(error));
      }
    });
  }

  private judge(check: () => void) {
    try {
      check();
    } catch (error) {
      this.story.fail(error);
    }
  }

  private checkServers(servers: Server[], begunAtMs: number) {
    const list = (some: Server[]) => some.map(({ name, id, status }) => `${name} (${id}, ${status})`).join(', ');
    this.lettings.checkServers(servers);
    for (const server of servers.filter(({ name }) => !this.lettings.owns(name))) {
      const subject = this.subjects.find(({ spec }) => bears(spec, server.name));
      if (!subject) throw new Violation('overshoot', `Nobody asked for ${list([server])}.`);
      const twins = servers.filter(({ name }) => name === server.name);
      if (twins.length > 1) throw new Violation('twin', `Servers share a name: ${list(twins)}.`, subject.ref);
      this.checkRevision(server, subject);
    }
    for (const { ref, spec, allowance, tenure, replicas } of this.subjects) {
      const own = servers.filter(({ name }) => bears(spec, name));
      const gone = tenure.missing(own.map(idOf), replicas);
      if (gone.length > 0) throw new Violation('vanished', `${gone.join(', ')} was Ready, and went unasked.`, ref);
      if (allowance.admits(own.map(idOf), begunAtMs)) continue;
      throw new Violation('overshoot', `${ref} may have ${allowance.ceiling} servers, but has ${list(own)}.`, ref);
    }
  }

  /** A revision comes with `--replace`, so only a new server has it. */
  private checkRevision({ id, name, metadata: { revision } }: Server, { ref, mayReviseInPlace }: Subject) {
    if (this.revisions.has(id) && this.revisions.get(id) !== revision && !mayReviseInPlace)
      throw new Violation('unreplaced', `${name} (${id}) was given revision ${revision} in place.`, ref);
    this.revisions.set(id, revision);
  }

  private checkHosts(nodes: IronicNode[]) {
    for (const host of this.subjects.filter(({ spec }) => spec.kind === 'Host')) {
      const node = nodes.find(({ name }) => name === host.spec.name);
      if (host.deleteAsked) this.deployed.delete(host);
      else if (node?.provision_state === 'active') this.deployed.set(host, node.uuid);
      else if (this.deployed.has(host)) {
        throw new Violation('erased', `${host.ref} was deployed, and is ${node?.provision_state ?? 'gone'}.`, host.ref);
      }
    }
  }

  private checkErasure({ service, method, path, body }: LoggedRequest) {
    const verb = (body as { target?: string } | undefined)?.target ?? '';
    const [, collection, node, part] = path.split('/');
    const erases = ERASING_VERBS.includes(verb) || (method === 'DELETE' && part === undefined);
    if (service !== 'baremetal' || collection !== 'nodes' || !erases) return;
    for (const [{ ref, spec, deleteAsked }, uuid] of this.deployed) {
      if (deleteAsked || (node !== uuid && node !== spec.name)) continue;
      throw new Violation('erased', `${ref} is deployed, but ${method} ${path} ${verb} was sent.`, ref);
    }
  }
}
