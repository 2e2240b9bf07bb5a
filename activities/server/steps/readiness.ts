// Waits until a server accepts TCP connections.
import { connect } from 'node:net';
import { isLoopback } from '../../../model/address.js';
import { formatDuration } from '../../../model/duration.js';
import type { Address } from '../../../model/status.js';
import type { Pin } from '../../../protocol/pin.js';
import type { ActivityContext } from '../../context.js';
import { activityNow } from '../../support/clock.js';
import { Failure } from '../../support/failures.js';
import { pollUntil } from '../../support/poll-until.js';

const CONNECT_TIMEOUT_MS = 3000;
const POLL_MS = 1000;

export interface PortWait {
  /** Not named `pin`, as this wait takes none of the cloud's worker slots. Absent from workflows of the first release. */
  serverPin?: Pin;
  addresses: Address[];
  port: number;
  untilMs: number;
  /** The length of the whole wait, for the failure's message. */
  timeoutMs: number;
}

/** Returns false if the workflow should call again. Fails at `untilMs`. */
export async function awaitTcpPort(context: ActivityContext, wait: PortWait): Promise<boolean> {
  const { serverPin, addresses, port, untilMs, timeoutMs } = wait;
  // Nova often lists an IPv6 address first, to which many workers have no route.
  const fixed = addresses.find(({ version }) => version === 4) ?? addresses[0];
  const host = (addresses.find(({ type }) => type === 'floating') ?? fixed)?.address;
  if (host === undefined) throw new Failure('ReadinessTimeout', 'The server has no address to connect to.');
  if (serverPin && !isLoopback(host) && (await (await context.open(serverPin)).isSimulated())) {
    const remedy = 'On the simulator, use the network loopback-net and no floatingIp, or leave readiness out.';
    const message = `Muster does not connect to ${host}: the simulator made it up, and it may be a real machine's.`;
    throw new Failure('InvalidRequest', message, { remedy, doomed: true });
  }
  if (await pollUntil(untilMs, () => acceptsConnection(host, port), POLL_MS)) return true;
  if (activityNow() < untilMs) return false;
  throw new Failure('ReadinessTimeout', `Port ${port} of ${host} took no connection in ${formatDuration(timeoutMs)}.`);
}

function acceptsConnection(host: string, port: number): Promise<true | undefined> {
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
