// A member's life. Each method looks at what Octavia holds, sends at most one write, and says what is still awaited.
import type { Balancer, BalancerPool, Cloud } from '../../../openstack/index.js';
import { Failure } from '../../support/failures.js';
import { cloudForWrite } from '../../support/freeze-guard.js';
import type { Progress, RegistryCall } from '../driver.js';
import { chooseAddress } from './address.js';
import { endpointOf, nameOf, optionsOf, type OwnMember } from './lookup.js';
import { Sightings } from './sightings.js';
import { adopted, disowned, drained, installationTag, isDrained, serverTag, undrained } from './tags.js';
import { Turns, type Change } from './turns.js';

/** Lets the requests that a drained member already has come to their end. Octavia shows no member's connections. */
const DRAIN_MS = 5000;
const MONITOR_POLL_MS = 2000;
/** Between tries of a change that has failed. Each try locks the balancer for all its users. */
const AFTER_ERROR_MS = 10_000;

const IN_SERVICE = ['ONLINE', 'NO_MONITOR'];

/** What the calls of one worker share. */
export class WorkerMemory {
  readonly turns = new Turns();
  readonly drains = new Sightings();
}

/** The members of one server. Undefined from a method means that there is nothing left to do. */
export class ServerMembers {
  constructor(
    private readonly memory: WorkerMemory,
    private readonly cloud: Cloud,
    private readonly call: RegistryCall,
  ) {}

  async bringIntoService(pool: BalancerPool, member: OwnMember | undefined): Promise<Progress | undefined> {
    const { turns, drains } = this.memory;
    const change = this.change(pool, `Waiting for Octavia to add it to pool ${nameOf(pool)}.`);
    if (!member) return turns.tryWrite(change, (balancer) => this.create(pool, balancer));
    drains.forget(pool.id, member.id);
    if (member.status.startsWith('PENDING_')) return turns.wait(change);
    // An update that succeeds also mends a member in ERROR.
    const restore = () => this.update(member, undrained(member));
    if (member.status === 'ERROR') return this.retryFailed(change, member, restore);
    if (isDrained(member)) return turns.tryWrite(change, restore);

    const where = `${endpointOf(member)} in pool ${nameOf(pool)}`;
    if (member.weight === 0 || !member.enabled) {
      const remedy = `Put it back: openstack loadbalancer member set --enable --weight 1 ${pool.id} ${member.id}`;
      return { notYetMs: MONITOR_POLL_MS, message: `Someone has taken ${where} out of service.`, remedy };
    }
    if (IN_SERVICE.includes(member.operatingStatus)) return undefined;
    return { notYetMs: MONITOR_POLL_MS, message: `Waiting for Octavia's health monitor to find ${where} online.` };
  }

  /** Drains the member, unless `atOnce`, and then deletes it. */
  async retire(member: OwnMember, atOnce = false): Promise<Progress> {
    const { turns, drains } = this.memory;
    const { pool } = member;
    const message = `Waiting for Octavia to drain ${endpointOf(member)} and remove it from pool ${nameOf(pool)}.`;
    const change = { ...this.change(pool, message), removes: true };
    const remove = () => cloudForWrite(this.cloud).loadBalancer.deleteMember(pool.id, member.id);
    if (member.status.startsWith('PENDING_')) return turns.wait(change);
    if (atOnce) return turns.tryWrite(change, remove);
    if (member.status === 'ERROR') return this.retryFailed(change, member, remove);
    if (member.weight > 0) return turns.tryWrite(change, () => this.update(member, drained(member)));
    const leftMs = Math.ceil(DRAIN_MS - drains.note(pool.id, member.id));
    return leftMs > 0 ? { notYetMs: leftMs, message } : turns.tryWrite(change, remove);
  }

  disown(member: OwnMember): Promise<Progress> {
    const change = this.change(member.pool, `Waiting for Octavia to update pool ${nameOf(member.pool)}.`);
    return this.memory.turns.tryWrite(change, () => this.update(member, disowned(member)));
  }

  private change(pool: BalancerPool, message: string): Change {
    return { cloud: this.cloud, pool, serverId: this.call.server.id, message };
  }

  private async retryFailed(change: Change, member: OwnMember, write: () => Promise<unknown>): Promise<Progress> {
    const progress = await this.memory.turns.tryWrite(change, write);
    return {
      notYetMs: AFTER_ERROR_MS,
      message: `Octavia failed to change ${endpointOf(member)} in pool ${nameOf(member.pool)}: the member is in ERROR.`,
      remedy: `Muster tries again. If it lasts, ask the cloud's operator what Octavia logs for member ${member.id}.`,
      // A stuck balancer is the nearer cause.
      ...(progress.remedy && progress),
    };
  }

  private async create(pool: BalancerPool, balancer: Balancer): Promise<void> {
    const { cloud, call } = this;
    const { port } = optionsOf(call);
    const { address, subnetId } = await chooseAddress(cloud, call, balancer);
    const tags = [installationTag(call.pin.installation), serverTag(call.server.id)];
    const taken = (await cloud.loadBalancer.listMembers(pool.id, { address })).find((other) => other.port === port);
    if (!taken) {
      const member = { name: call.stamp.server, address, port, subnetId, tags };
      return cloudForWrite(cloud).loadBalancer.createMember(pool.id, member);
    }
    // An earlier call's create may have arrived only now.
    if (tags.every((tag) => taken.tags.includes(tag))) return;
    if (call.adopt && taken.tags.includes(serverTag(call.server.id))) {
      return this.update({ ...taken, pool }, adopted(taken, call.pin.installation));
    }
    const message = `Pool ${nameOf(pool)} already has a member at ${endpointOf(taken)}, which is not this server's own.`;
    const remedy = `Muster leaves it alone. If it may go: openstack loadbalancer member delete ${pool.id} ${taken.id}`;
    throw new Failure('RegistrationFailed', message, { remedy, repeat: 'call', needsPerson: true });
  }

  private update({ pool, id }: OwnMember, settings: Pick<OwnMember, 'weight' | 'tags'>): Promise<void> {
    return cloudForWrite(this.cloud).loadBalancer.updateMember(pool.id, id, settings);
  }
}
