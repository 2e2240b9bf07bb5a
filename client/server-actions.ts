// `logs`, `reboot` and `replace`.
import { poolRef } from '../model/ref.js';
import type { ServerSpec } from '../model/spec.js';
import type { ConsoleLog } from '../model/status.js';
import { hasUnknownSecrets, MAX_CONSOLE_LINES } from '../protocol/console.js';
import type { Memo } from '../protocol/memo.js';
import { rebootUpdate, replaceUpdate } from '../protocol/messages.js';
import { asker } from './asker.js';
import { sendIfOpen, sendUpdate } from './change.js';
import { MusterError } from './errors.js';
import { listResources } from './list.js';
import { targetOf, type Target } from './refs.js';
import { runReport } from './reports.js';
import { readSpec } from './revisions.js';
import { describeRun, readExplanation } from './status.js';
import type { Temporal } from './temporal.js';

export interface LogsOptions {
  /** How many of the last lines. Default 100. */
  tail?: number;
  /** The lines that were saved from the last server that failed, even if there is a server now. */
  previous?: boolean;
}

/** The server that a request was taken for. */
export interface ServerRequested {
  ref: string;
  /** For a host, the uuid of its node. */
  serverId: string;
}

export async function readLogs(temporal: Temporal, target: Target, options: LogsOptions): Promise<ConsoleLog> {
  const { ref, kind } = target;
  const { tail = 100, previous = false } = options;
  if (kind === 'Host')
    throw new MusterError('InvalidArgument', `${ref} is a host.`, "Its console is on the machine's BMC.");
  if (!Number.isInteger(tail) || tail < 1 || tail > MAX_CONSOLE_LINES)
    throw new MusterError('InvalidArgument', `Cannot give ${tail} lines.`, `Ask for 1 to ${MAX_CONSOLE_LINES}.`);

  const { status, console: saved } = await readExplanation(temporal, target);
  const { serverId: id, name, pool, phase } = status;
  const { pin } = ((await describeRun(temporal, ref)).memo ?? {}) as Memo;
  if (id && pin && phase !== 'Deleted' && !previous) {
    const { server } = (await readSpec(temporal, target)) as ServerSpec;
    const owner = { installation: pin.installation, pool, server: name };
    const request = { pin, id, owner, lines: tail, hasUnknownSecrets: hasUnknownSecrets(server) };
    return runReport(temporal, 'reportConsole', request);
  }
  if (saved) return { ...saved, lines: saved.lines.slice(-tail) };
  const nextStep =
    kind === 'Pool'
      ? `Name a member, as listed by muster get ${ref}.`
      : `See muster explain ${pool ? poolRef(pool) : ref}.`;
  const hasNone = kind === 'Pool' || previous ? '' : ' It has no server now either.';
  throw new MusterError('NotFound', `No console has been saved from a failed server of ${ref}.${hasNone}`, nextStep);
}

export async function rebootServer(temporal: Temporal, target: Target, hard: boolean): Promise<ServerRequested> {
  if (target.kind === 'Pool')
    throw new MusterError(
      'InvalidArgument',
      `${target.ref} is not a server.`,
      'Only server/NAME and host/NAME can be rebooted.',
    );
  const serverId = await sendIfOpen(temporal, target, () =>
    sendUpdate(temporal, target, (handle) => handle.executeUpdate(rebootUpdate, { args: [{ hard, ...asker() }] })),
  );
  return { ref: target.ref, serverId };
}

export async function replaceServer(temporal: Temporal, named: Target, serverId?: string): Promise<ServerRequested> {
  if (named.kind === 'Host')
    throw new MusterError(
      'InvalidArgument',
      `${named.ref} is a host.`,
      'Apply another image with --replace to deploy it again.',
    );
  const target = named.kind === 'Pool' ? await findMember(temporal, named, serverId) : named;
  const replaced = await sendIfOpen(temporal, target, () =>
    sendUpdate(temporal, target, (handle) => handle.executeUpdate(replaceUpdate, { args: [{ serverId, ...asker() }] })),
  );
  return { ref: target.ref, serverId: replaced };
}

async function findMember(temporal: Temporal, { ref, name }: Target, serverId: string | undefined): Promise<Target> {
  if (serverId === undefined)
    throw new MusterError('InvalidArgument', `${ref} is a pool.`, 'Name one of its members, or add --server-id.');
  const members = await listResources(temporal, { pool: name, queryMembers: false });
  const member = members.find((each) => each.serverId === serverId);
  if (member) return targetOf(member.ref);
  throw new MusterError('Refused', `No member of ${ref} has server ${serverId}, so nothing was replaced.`, '');
}
