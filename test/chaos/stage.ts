import { type Fault, type FaultPicker, type LoggedRequest, SERVER_CREATE } from '../support/fault-proxy.js';
import { matches } from '../support/fault-proxy-log.js';
import type { TestMuster } from '../support/muster.js';
import { bears, type Role } from './cast.js';
import { Checker } from './checker.js';
import { Lettings } from './lettings.js';
import type { Story } from './story.js';
import type { Strangers } from './strangers.js';
import { Subject } from './subject.js';

const NO_FAULT: Fault = { name: '', run: ({ forward }) => forward() };

/** Muster and its cloud, with the checker watching. */
export class Stage {
  readonly checker: Checker;
  readonly lettings: Lettings;
  pickFault: FaultPicker = () => undefined;

  constructor(
    readonly t: TestMuster,
    readonly story: Story,
    strangers: Strangers,
  ) {
    this.lettings = new Lettings(t.muster, story);
    this.checker = new Checker(t.cloud, strangers, this.lettings, story);
    this.checker.watch().catch((error: unknown) => story.fail(error));
    t.cloud.proxy.on({}, (request) => this.intercept(request));
  }

  get subjects() {
    return this.checker.subjects;
  }

  add(role: Role) {
    const subject = new Subject(role, this.t.muster, this.checker, this.story);
    this.subjects.push(subject);
    return subject;
  }

  /** The subject that a workflow is, or is a member of. */
  ownerOf(workflowId: string) {
    return this.subjects.find(({ ref, spec }) => ref === workflowId || bears(spec, workflowId.split('server/')[1]));
  }

  private intercept(request: LoggedRequest): Fault | undefined {
    if (request.method !== 'GET') this.checker.seeWrite(request);
    const fault = this.pickFault(request);
    if (!matches(SERVER_CREATE, request)) return fault;
    // Only a create adds a server, so a reading after each one sees an overshoot however soon it is undone.
    const { name, run } = fault ?? NO_FAULT;
    const thenLook = async <T>(reply: T) => {
      await this.checker.look('servers').catch((error: unknown) => this.story.fail(error));
      return reply;
    };
    return { name, run: (exchange) => run({ ...exchange, forward: () => exchange.forward().then(thenLook) }) };
  }
}
