// The reads that come before and between the creates.
import { connect } from 'node:net';
import { formatDuration } from '../../model/duration.js';
import type { ServerTemplate } from '../../model/spec.js';
import type { Address } from '../../model/status.js';
import { registrationsOf } from '../../model/template.js';
import type { Pin } from '../../protocol/pin.js';
import type { ResolvedTemplate } from '../../protocol/resolved-template.js';
import type { ActivityContext } from '../context.js';
import { registryDriverFor } from '../registries/drivers.js';
import { activityNow } from '../support/clock.js';
import { Failure } from '../support/failures.js';
import { pollUntil } from '../support/wrap-activity.js';
import { resolveTemplate, type Resolution } from './resolve-template.js';
import { RESOURCES } from './resources.js';

const VOLUME_POLL_MS = 2000;
const CONNECT_TIMEOUT_MS = 3000;
const PORT_POLL_MS = 1000;

export interface ResolveRequest {
  pin: Pin;
  template: ServerTemplate;
  /** Absent for a pool, which resolves for all of its members. */
  name?: string;
  /** The server that the new one will replace. */
  serverId?: string;
  adopt?: boolean;
}

export interface PrepareActivities {
  resolveNames(request: ResolveRequest): Promise<ResolvedTemplate>;
  /** False if it is still being made at `untilMs`. */
  awaitBootVolume(pin: Pin, id: string, untilMs: number): Promise<boolean>;
  readFloatingIp(pin: Pin, id: string): Promise<string>;
  /** False if it should be called again; fails at `untilMs`. */
  awaitTcpPort(wait: { addresses: Address[]; port: number; untilMs: number; timeoutMs: number }): Promise<boolean>;
}

/** Also reads the secrets and asks the registries, so that what they would refuse costs no server. */
export async function resolveAndCheck(context: ActivityContext, request: ResolveRequest): Promise<Resolution> {
  const { pin, template, ...subject } = request;
  const resolution = await resolveTemplate(await context.open(pin), template);
  await context.secrets.userData(template.userData);
  for (const { registry, options } of registrationsOf(template)) {
    await registryDriverFor(context, registry).check({ ...subject, pin, options });
  }
  return resolution;
}

export function prepareActivities(context: ActivityContext): PrepareActivities {
  return {
    resolveNames: async (request) => (await resolveAndCheck(context, request)).plan,

    async awaitBootVolume(pin, id, untilMs) {
      const look = async (): Promise<true | undefined> => {
        const status = (await RESOURCES.volume.read(await context.open(pin), id))?.status ?? 'gone';
        if (status === 'gone' || status.startsWith('error') || status === 'deleting') {
          throw new Failure('VolumeFailed', `Boot volume ${id} was not made: it is ${status}.`);
        }
        // A history that was restored may wait for a volume that has since been attached.
        return ['available', 'reserved', 'attaching', 'in-use'].includes(status) || undefined;
      };
      return (await pollUntil(untilMs, look, VOLUME_POLL_MS)) ?? false;
    },

    async readFloatingIp(pin, id) {
      const owned = (await RESOURCES.address.read(await context.open(pin), id))?.owned;
      if (!owned) throw new Failure('AddressFailed', `Floating IP ${id} was deleted or taken, and not by Muster.`);
      return owned.name;
    },

    async awaitTcpPort({ addresses, port, untilMs, timeoutMs }) {
      // Nova often lists an IPv6 address first, to which many workers have no route.
      const fixed = addresses.find(({ version }) => version === 4) ?? addresses[0];
      const host = (addresses.find(({ type }) => type === 'floating') ?? fixed)?.address;
      if (host === undefined) throw new Failure('ReadinessTimeout', 'The server has no address to connect to.');
      if (await pollUntil(untilMs, () => accepts(host, port), PORT_POLL_MS)) return true;
      if (activityNow() < untilMs) return false;
      throw new Failure(
        'ReadinessTimeout',
        `Port ${port} of ${host} took no connection in ${formatDuration(timeoutMs)}.`,
      );
    },
  };
}

function accepts(host: string, port: number): Promise<true | undefined> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: CONNECT_TIMEOUT_MS });
    const end = (open?: true): void => {
      socket.destroy();
      resolve(open);
    };
    socket.on('connect', () => end(true));
    socket.on('timeout', () => end());
    socket.on('error', () => end());
  });
}
